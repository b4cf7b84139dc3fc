//! The DIEs outside function bodies. Each is recorded once, by the first job that references it.

use gimli::DwTag;
use llc_ir::metadata::{Field, Kind, Node};
use llc_ir::{Attachment, GlobalId, MetadataId, Result};
use llc_linkage::RelocationKind;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::di_expression::{DiExpression, ResultKind};
use crate::die_buffer::{DieBuffer, Entity};
use crate::entity_registry::EntityKey;
use crate::expression::{Address, CompositeLocation, Expression, Operand};
use crate::nodes::{NodeFields, subprogram_flags};
use crate::recorder::Recorder;
use crate::signatures::Signature;

/// A global and a location expression.
type GlobalLocation = (Option<GlobalId>, Option<MetadataId>);

/// Maps each `DIGlobalVariable` to its locations.
pub type GlobalLocations = FxHashMap<MetadataId, Vec<GlobalLocation>>;

impl<'a> Recorder<'a> {
    /// Records every entity that this job has registered, and returns the DIE buffer.
    pub fn record_pending_entities(mut self) -> DieBuffer {
        while let Some((id, key, node)) = self.pending.pop() {
            let entity = self.record_entity(key, node);
            self.scratch.buffer.entities.push((id, entity));
        }
        self.take_buffer()
    }

    fn record_entity(&mut self, key: EntityKey, node: Option<Node<'a>>) -> Result<Entity> {
        let start = self.begin_range();
        match key {
            EntityKey::Node(id) => {
                let record = |this: &mut Self, node: &Node<'a>| {
                    let is_fallback = node.kind == Kind::LocalVariable;
                    let scope = this.record_node_die(id, node)?.filter(|_| !is_fallback);
                    Ok(Entity { node: id.into(), is_fallback, ..this.end_entity(start, scope) })
                };
                return match node {
                    Some(node) => record(self, &node),
                    None => self.with_node(id, record),
                };
            }
            EntityKey::Type(ty) => self.record_ir_type(ty),
            EntityKey::Global(global) => self.record_ir_global(global),
            EntityKey::IndexType => self.record_base_type(b"__ARRAY_SIZE_TYPE__", gimli::DW_ATE_unsigned, 8),
        }
        Ok(self.end_entity(start, None))
    }

    /// Records the DIE for `node` and returns its scope.
    fn record_node_die(&mut self, id: MetadataId, node: &Node<'a>) -> Result<Option<MetadataId>> {
        let mut scope = node.get_node(Field::Scope);
        match node.kind {
            Kind::File | Kind::CompileUnit | Kind::LexicalBlock | Kind::LexicalBlockFile => return Ok(scope),
            Kind::Namespace => {
                self.begin_named_die(gimli::DW_TAG_namespace, node);
                self.add_flag(gimli::DW_AT_export_symbols, node.get_integer(Field::ExportSymbols) != 0);
            }
            Kind::Module => {
                self.begin_named_die(gimli::DW_TAG_module, node);
                self.add_flag(gimli::DW_AT_declaration, node.get_integer(Field::IsDecl) != 0);
            }
            Kind::CommonBlock => self.begin_named_die(gimli::DW_TAG_common_block, node),
            Kind::ImportedEntity => self.begin_import(node, true)?,
            Kind::LocalVariable => self.begin_variable(node),
            Kind::GlobalVariable => {
                let locations = self.get_global_locations()?.get(&id);
                self.begin_global(node, locations.map_or(&[], Vec::as_slice))?
            }
            Kind::GlobalVariableExpression => {
                let (variable, expression) = self.read_global_expression(id)?;
                scope = self.with_node(variable, |this, variable| {
                    this.begin_global(variable, &[(None, expression)]).map(|()| variable.get_node(Field::Scope))
                })?;
            }
            Kind::Subprogram => {
                let signature = self.get_signature(node)?;
                scope = self.begin_subprogram(node, &signature);
                if node.get_integer(Field::SpFlags) & subprogram_flags::DEFINITION != 0 {
                    self.add_unsigned(gimli::DW_AT_inline, gimli::DW_INL_inlined.0.into());
                } else {
                    self.add_flag(gimli::DW_AT_declaration, true);
                    self.add_parameter_types(&signature)?;
                }
                self.add_template_parameters(node.get_node(Field::TemplateParams), 0)?;
            }
            _ => self.begin_type(node, 0)?,
        }
        self.end_die();
        Ok(scope)
    }

    pub fn begin_named_die(&mut self, tag: DwTag, node: &Node) {
        self.begin_die(tag);
        self.add_name(node);
        self.add_source_line(node);
    }

    /// Begins the DIE of a local variable or parameter, without `DW_AT_location`.
    pub fn begin_variable(&mut self, node: &Node) {
        let is_parameter = node.get_integer(Field::Arg) != 0;
        self.begin_named_die(if is_parameter { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable }, node);
        self.add_field_reference(gimli::DW_AT_type, node, Field::Type);
        self.add_alignment(node);
        self.add_common_flags(node);
    }

    /// Begins a `DW_TAG_subprogram` DIE with the attributes common to all subprograms. Returns its parent scope.
    pub fn begin_subprogram(&mut self, node: &Node, signature: &Signature) -> Option<MetadataId> {
        self.begin_die(gimli::DW_TAG_subprogram);
        self.add_source_line(node);
        self.add_string(gimli::DW_AT_linkage_name, node.get_string(Field::LinkageName));
        if let Some(declaration) = node.get_node(Field::Declaration) {
            self.add_reference(gimli::DW_AT_specification, EntityKey::Node(declaration));
            // The declaration of a function that returns `auto` lacks the deduced type.
            self.add_result_type(signature);
            return None;
        }
        self.add_name(node);
        self.add_result_type(signature);
        self.add_common_flags(node);
        self.add_accessibility(node);
        let bits = node.get_integer(Field::SpFlags);
        self.add_flag(gimli::DW_AT_external, bits & subprogram_flags::LOCAL == 0);
        for (bit, name) in [
            (subprogram_flags::PURE, gimli::DW_AT_pure),
            (subprogram_flags::ELEMENTAL, gimli::DW_AT_elemental),
            (subprogram_flags::RECURSIVE, gimli::DW_AT_recursive),
            (subprogram_flags::MAIN, gimli::DW_AT_main_subprogram),
            (subprogram_flags::DELETED, gimli::DW_AT_deleted),
        ] {
            self.add_flag(name, bits & bit != 0);
        }
        if bits & subprogram_flags::VIRTUALITY != 0 {
            self.add_unsigned(gimli::DW_AT_virtuality, bits & subprogram_flags::VIRTUALITY);
            let index = node.get_integer(Field::VirtualIndex);
            if index < u32::MAX.into() {
                let mut slot = Expression::default();
                slot.emit_op(gimli::DW_OP_constu).emit_uleb(index);
                self.add_expression(gimli::DW_AT_vtable_elem_location, &slot);
            }
            self.add_field_reference(gimli::DW_AT_containing_type, node, Field::ContainingType);
        }
        node.get_node(Field::Scope)
    }

    fn begin_import(&mut self, node: &Node<'a>, allows_renamed_elements: bool) -> Result<()> {
        self.begin_named_die(node.get_tag(), node);
        self.add_field_reference(gimli::DW_AT_import, node, Field::Entity);
        self.for_each_node(node.get_node(Field::Elements).filter(|_| allows_renamed_elements), |this, _, renamed| {
            this.begin_import(renamed, false)?;
            this.end_die();
            Ok(())
        })
    }

    fn begin_global(&mut self, node: &Node<'a>, locations: &[GlobalLocation]) -> Result<()> {
        self.begin_die(gimli::DW_TAG_variable);
        if let Some(declaration) = node.get_node(Field::Declaration) {
            self.add_reference(gimli::DW_AT_specification, EntityKey::Node(declaration));
        } else {
            self.add_name(node);
            self.add_source_line(node);
            self.add_flag(gimli::DW_AT_external, node.get_integer(Field::IsLocal) == 0);
        }
        self.add_field_reference(gimli::DW_AT_type, node, Field::Type);
        self.add_flag(gimli::DW_AT_declaration, node.get_integer(Field::IsDefinition) == 0);
        self.add_alignment(node);
        self.add_string(gimli::DW_AT_linkage_name, node.get_string(Field::LinkageName));
        self.add_global_location(node, locations)?;
        self.add_template_parameters(node.get_node(Field::TemplateParams), 0)
    }

    fn get_global_locations(&mut self) -> Result<&'a GlobalLocations> {
        let writer = self.writer;
        writer.global_locations.get_or_init(|| self.collect_global_locations()).as_ref().map_err(Clone::clone)
    }

    /// If the retained node `id` is a `DIGlobalVariableExpression`, returns the node to record for it: its variable, or
    /// `id` itself if only its expression gives the variable's value.
    pub fn find_static_local(&mut self, id: MetadataId) -> Result<Option<MetadataId>> {
        if self.with_node(id, |_, node| Ok(node.kind))? != Kind::GlobalVariableExpression {
            return Ok(None);
        }
        let (variable, _) = self.read_global_expression(id)?;
        Ok(Some(if self.get_global_locations()?.contains_key(&variable) { variable } else { id }))
    }

    fn add_global_location(&mut self, node: &Node, locations: &[GlobalLocation]) -> Result<()> {
        let mut pieces = CompositeLocation::default();
        for &(global, expression) in locations {
            let operations = self.read_expression_elements(expression)?;
            let Some(operations) = DiExpression::parse_elements(&operations) else { continue };
            if let (None, Some(value), None) = (global, operations.as_constant(), operations.fragment) {
                return self.add_typed_constant(gimli::DW_AT_const_value, value, node.get_node(Field::Type));
            }
            let address = global.map(|global| self.get_global_address(global));
            if let Some(location) = operations.build_location(ResultKind::Address, address.as_slice()) {
                pieces.add_piece(operations.fragment, location);
            }
        }
        if let Some(location) = pieces.into_expression() {
            self.add_expression(gimli::DW_AT_location, &location);
        }
        Ok(())
    }

    pub fn get_global_address(&self, global: GlobalId) -> Operand {
        match self.writer.module.globals[global].thread_local {
            _ if !self.writer.plan.has_definition(global) => Operand::Unknown,
            Some(_) if self.writer.plan.emulates_tls => Operand::Unknown,
            Some(_) if self.writer.plan.target.find_relocation_type(RelocationKind::TlsOffset, 8).is_none() => {
                Operand::Unknown
            }
            Some(_) => Operand::Address(Address::ThreadLocal(global), 0),
            None => Operand::Address(Address::Global(global), 0),
        }
    }

    fn collect_global_locations(&mut self) -> Result<GlobalLocations> {
        let module = self.writer.module;
        let mut global_locations = GlobalLocations::default();
        let mut seen = FxHashSet::default();
        let mut add_location = |this: &mut Self, global, id| {
            if seen.insert(id) || Option::is_some(&global) {
                let (variable, expression) = this.read_global_expression(id)?;
                global_locations.entry(variable).or_default().push((global, expression));
            }
            Ok(())
        };
        for (id, global) in module.globals.iter().filter(|(_, global)| global.as_variable().is_some()) {
            for &(_, expression) in global.attachments.iter().filter(|entry| entry.0 == Attachment::Debug) {
                add_location(self, Some(id), expression)?;
            }
        }
        for &unit in module.get_named_metadata("llvm.dbg.cu") {
            let globals = self.with_node(unit, |_, unit| Ok(unit.get_node(Field::Globals)))?;
            self.for_each_member(globals, |this, id| id.map_or(Ok(()), |id| add_location(this, None, id)))?;
        }
        Ok(global_locations)
    }

    /// Returns the variable and the expression of the `DIGlobalVariableExpression` node `id`.
    pub fn read_global_expression(&mut self, id: MetadataId) -> Result<(MetadataId, Option<MetadataId>)> {
        self.with_node_of_kind(id, Kind::GlobalVariableExpression, "a `!DIGlobalVariableExpression`", |_, node| {
            Ok((node.get_required_node(Field::Var, "var")?, node.get_node(Field::Expr)))
        })
    }
}
