//! The line table rows and DIEs of one function.

use llc_ir::metadata::{Field, Kind, Node};
use llc_ir::{Attachment, Body, DebugLocation, GlobalId, MetadataId, Result};
use llc_linkage::MachineCode;

use crate::die_buffer::{DieFixup, DieRange, Entity};
use crate::entity_registry::EntityKey;
use crate::expression::Expression;
use crate::lines::{LineRow, LineSequence};
use crate::nodes::NodeFields;
use crate::recorder::Recorder;
use crate::scopes::{ScopeId, Scopes, SourceLocation};
use crate::variables::Variables;

pub struct RecordedFunction {
    pub id: GlobalId,
    pub size: u32,
    /// The `DISubprogram` and its `DICompileUnit`. `None` if the debug info describes the IR file.
    pub metadata: Option<(MetadataId, MetadataId)>,
    pub entity: Entity,
    /// The function's sequence in the line table.
    pub rows: DieRange,
    pub static_locals: Vec<MetadataId>,
}

impl<'a> Recorder<'a> {
    pub fn record_function(
        &mut self,
        id: GlobalId,
        body: &Body,
        code: &MachineCode,
    ) -> Result<Option<RecordedFunction>> {
        let Some(subprogram) = self.writer.module.globals[id].find_attachment(Attachment::Debug) else {
            return Ok(None);
        };
        self.with_node_of_kind(subprogram, Kind::Subprogram, "a function's `!DISubprogram`", |this, node| {
            let (unit, size) = (node.get_required_node(Field::Unit, "unit")?, code.bytes.len() as u32);
            let mut scopes = Scopes::new(body, subprogram, node);
            let rows = this.record_line_rows(id, node, body, code, &mut scopes)?;
            let variables = Variables::collect_variables(this, id, body, code, &mut scopes)?;
            let (signature, start) = (this.get_signature(node)?, this.begin_range());
            let scope = this.begin_subprogram(node, &signature);
            this.add_function_code_attributes(id, size);
            if variables.starts_with_object_pointer() {
                this.begin_attribute(gimli::DW_AT_object_pointer, gimli::DW_FORM_ref4);
                this.add_fixup(DieFixup::FirstChild);
            }
            this.record_scope_contents(id, &scopes, &variables)?;
            if this.writer.module.globals[id].as_function().is_some_and(|function| function.variadic) {
                this.begin_die(gimli::DW_TAG_unspecified_parameters);
                this.end_die();
            }
            this.add_template_parameters(node.get_node(Field::TemplateParams), 0)?;
            this.end_die();
            let entity = this.end_entity(start, scope);
            let static_locals = variables.static_locals;
            Ok(Some(RecordedFunction { id, size, metadata: Some((subprogram, unit)), entity, rows, static_locals }))
        })
    }

    /// Adds the code range and `DW_AT_frame_base` of function `id`, whose code has `size` bytes.
    pub fn add_function_code_attributes(&mut self, id: GlobalId, size: u32) {
        self.add_code_ranges(id, std::slice::from_ref(&(0..size)));
        self.add_expression(gimli::DW_AT_frame_base, Expression::default().emit_register(self.writer.frame_pointer.0));
    }

    /// Records the line table rows and assigns code ranges to `scopes`. An instruction without a location inherits the
    /// previous one.
    fn record_line_rows(
        &mut self,
        id: GlobalId,
        subprogram: &Node,
        body: &Body,
        code: &MachineCode,
        scopes: &mut Scopes,
    ) -> Result<DieRange> {
        let line = [Field::ScopeLine, Field::Line]
            .map(|field| subprogram.get_integer(field))
            .into_iter()
            .find(|&line| line != 0);
        let mut rows = LineSequence::begin_sequence(
            self,
            id,
            LineRow::at_function_start(subprogram.get_node(Field::File), line.unwrap_or(0) as u32),
        );
        let (mut location, mut scope, mut scope_start) = (DebugLocation::default(), ScopeId::FUNCTION, 0);
        let (mut in_prologue, mut starts_block) = (true, false);
        for (range, inst) in &code.debug.instructions {
            let node = &body[*inst];
            if node.location != location
                && let Some(source_location) = scopes.resolve_location(self, node.location)?
            {
                location = node.location;
                if source_location.scope != scope {
                    if scope_start < range.start {
                        scopes.enter_scope(scope, scope_start);
                    }
                    (scope, scope_start) = (source_location.scope, range.start);
                }
                let ends_prologue = in_prologue && source_location.line != 0 && range.start >= code.debug.prologue_end;
                let SourceLocation { file, line, column, .. } = source_location;
                let is_new_line = (file, line) != (rows.last_row.file, rows.last_row.line);
                if is_new_line || ends_prologue || column != rows.last_row.column {
                    let is_statement = line != 0 && (is_new_line || ends_prologue || starts_block);
                    rows.add_row(
                        self,
                        LineRow { offset: range.start, file, line, column, is_statement, ends_prologue },
                    );
                    (in_prologue, starts_block) = (in_prologue && !ends_prologue, false);
                }
            }
            starts_block |= node.op.is_terminator();
        }
        if scope_start < code.bytes.len() as u32 {
            scopes.enter_scope(scope, scope_start);
        }
        scopes.enter_scope(ScopeId::FUNCTION, code.bytes.len() as u32);
        Ok(rows.end_sequence(self, code.bytes.len() as u32))
    }

    /// Records the variables and nested scopes of `function`. A lexical block without variables gets no DIE.
    fn record_scope_contents(&mut self, function: GlobalId, scopes: &Scopes, variables: &Variables) -> Result<()> {
        variables.record_scope_variables(self, ScopeId::FUNCTION)?;
        let mut stack = vec![(scopes.scopes[ScopeId::FUNCTION].children.iter(), false)];
        while let Some((children, has_die)) = stack.last_mut() {
            let Some(&child) = children.next() else {
                if *has_die {
                    self.end_die();
                }
                stack.pop();
                continue;
            };
            let scope = &scopes.scopes[child];
            let has_die = scope.call_site.is_some() || variables.has_variables_in(child);
            if let Some(call) = scope.call_site {
                self.begin_die(gimli::DW_TAG_inlined_subroutine);
                self.begin_attribute(gimli::DW_AT_abstract_origin, gimli::DW_FORM_ref4);
                let origin = self.require_entity(EntityKey::Node(scope.node));
                self.add_fixup(DieFixup::AbstractOrigin(origin));
                self.add_file(gimli::DW_AT_call_file, call.file);
                self.add_unsigned(gimli::DW_AT_call_line, call.line.into());
                self.add_nonzero(gimli::DW_AT_call_column, call.column.into());
            } else if has_die {
                self.begin_die(gimli::DW_TAG_lexical_block);
            }
            if has_die {
                self.add_code_ranges(function, &scope.ranges);
                variables.record_scope_variables(self, child)?;
            }
            stack.push((scope.children.iter(), has_die));
        }
        Ok(())
    }
}
