//! The local variables and labels of one function, and their locations at each code offset.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use llc_ir::metadata::{Field, Kind, Node};
use llc_ir::{Body, DebugRecord, DebugRecordKind, GlobalId, MetadataId, Op, Result, Value};
use llc_linkage::MachineCode;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::availability::{self, Assignment, LocationExtent};
use crate::di_expression::{DiExpression, ResultKind};
use crate::die_buffer::DieFixup;
use crate::expression::{Fragment, Operand};
use crate::lists::{LocationSpan, build_location_list};
use crate::nodes::{NodeFields, flags};
use crate::recorder::Recorder;
use crate::scopes::{InlineInstance, ScopeId, Scopes};
use crate::value_locations::ValueLocations;

/// The location of a variable fragment, as specified by a debug record.
struct VariableLocation {
    /// `None` if the value is unknown. The effective fragment is `fragment`.
    expression: Option<DiExpression>,
    variable: usize,
    fragment: Option<Fragment>,
    result_kind: ResultKind,
    operands: SmallVec<Value, 1>,
    /// Whether the location is valid in the whole function, instead of starting at its debug record.
    is_declaration: bool,
    /// The code ranges in which the location is valid.
    ranges: Vec<Range<u32>>,
}

struct Variable<'a> {
    id: MetadataId,
    node: Node<'a>,
    instance: InlineInstance,
    locations: SmallVec<usize, 2>,
    /// The smallest range that contains all code of the variable's scope.
    scope_range: Range<u32>,
    /// For a label, its offset in the code.
    label_offset: Option<u32>,
}

pub struct Variables<'a, 'b> {
    function: GlobalId,
    value_locations: ValueLocations<'b>,
    variables: Vec<Variable<'a>>,
    variable_indices: FxHashMap<(MetadataId, InlineInstance), usize>,
    locations: Vec<VariableLocation>,
    /// (scope, sort key, variable index) for each variable that has a scope, sorted by scope and then by emission
    /// order.
    by_scope: Vec<(ScopeId, u64, usize)>,
    /// The remaining `retainedNodes` of the function: imported entities and types.
    retained_entities: Vec<MetadataId>,
    /// The static locals in the `retainedNodes` of the function and of the functions inlined into it.
    pub static_locals: Vec<MetadataId>,
}

impl<'a, 'b> Variables<'a, 'b> {
    pub fn collect_variables(
        recorder: &mut Recorder<'a>,
        function: GlobalId,
        body: &'b Body,
        code: &'b MachineCode,
        scopes: &mut Scopes,
    ) -> Result<Self> {
        let (variables, variable_indices, locations, by_scope, retained_entities) = Default::default();
        let mut this = Self {
            function,
            value_locations: ValueLocations::new(body, code),
            variables,
            variable_indices,
            locations,
            by_scope,
            retained_entities,
            static_locals: Vec::new(),
        };
        for (id, scope) in
            scopes.scopes.iter().filter(|(id, scope)| *id == ScopeId::FUNCTION || !scope.ranges.is_empty())
        {
            recorder.for_each_member(scope.retained_nodes, |recorder, member| {
                if let Some(member) = member
                    && this.get_or_insert_variable(recorder, member, scope.instance)?.is_none()
                {
                    match recorder.find_static_local(member)? {
                        Some(variable) => this.static_locals.push(variable),
                        None if id == ScopeId::FUNCTION => this.retained_entities.push(member),
                        None => {}
                    }
                }
                Ok(())
            })?;
        }
        let assignments = this.read_records(recorder, scopes)?;
        for (index, variable) in this.variables.iter_mut().enumerate() {
            if let Some(scope) =
                scopes.get_existing_scope(variable.node.get_required_node(Field::Scope, "scope")?, variable.instance)
            {
                variable.scope_range = match &scopes.scopes[scope].ranges[..] {
                    _ if scope == ScopeId::FUNCTION => 0..code.bytes.len() as u32,
                    ranges => ranges.first().zip(ranges.last()).map_or(0..0, |(first, last)| first.start..last.end),
                };
                // Parameters sort first, by argument number.
                this.by_scope.push((scope, variable.node.get_integer(Field::Arg).wrapping_sub(1), index));
            }
        }
        this.by_scope.sort_unstable();
        if assignments.iter().any(|assignment| assignment.location.is_some()) {
            let extents = Vec::from_iter(this.locations.iter().map(|location| this.compute_extent(recorder, location)));
            for (index, range) in availability::compute_location_ranges(body, &code.debug, &assignments, &extents) {
                this.locations[index].ranges.push(range);
            }
        }
        Ok(this)
    }

    /// Returns the index of variable or label `id` in `variables`, inserting it if absent. Returns `None` for other
    /// node kinds.
    fn get_or_insert_variable(
        &mut self,
        recorder: &mut Recorder<'a>,
        id: MetadataId,
        instance: InlineInstance,
    ) -> Result<Option<usize>> {
        if let Some(&index) = self.variable_indices.get(&(id, instance)) {
            return Ok(Some(index));
        }
        let node = recorder.read_node(id)?;
        if !matches!(node.kind, Kind::LocalVariable | Kind::Label) {
            return Ok(None);
        }
        self.variable_indices.insert((id, instance), self.variables.len());
        let (locations, scope_range, label_offset) = Default::default();
        self.variables.push(Variable { id, node, instance, locations, scope_range, label_offset });
        Ok(Some(self.variables.len() - 1))
    }

    fn read_records(&mut self, recorder: &mut Recorder<'a>, scopes: &mut Scopes) -> Result<Vec<Assignment>> {
        let body = self.value_locations.body;
        let mut assignments = Vec::new();
        let mut labels = Vec::new();
        let mut location_indices = FxHashMap::default();
        for block in body.blocks.values() {
            for (inst_index, &inst) in block.insts.iter().enumerate() {
                let Op::Debug(record) = body[inst].op else { continue };
                let (record, operands) = (body[record], body.get_operands(inst));
                let Some(source_location) = scopes.resolve_location(recorder, body[inst].location)? else { continue };
                let Some(variable) = self.get_or_insert_variable(recorder, record.entity, source_location.instance)?
                else {
                    return recorder.with_node(record.entity, |_, node| {
                        Err(node.create_error(format!(
                            "expected a `!DILocalVariable` or `!DILabel`, found node kind {:?}",
                            node.kind
                        )))
                    });
                };
                if record.kind == DebugRecordKind::Label {
                    labels.push((variable, &block.insts[inst_index..]));
                    continue;
                }
                let Some(location) = self.build_location(recorder, variable, record, operands)? else { continue };
                let (is_declaration, is_known, fragment) =
                    (location.is_declaration, location.expression.is_some(), location.fragment);
                let mut index = self.locations.len();
                if !is_declaration && is_known {
                    index = *location_indices
                        .entry((
                            variable,
                            location.expression.clone(),
                            fragment,
                            location.result_kind,
                            location.operands.clone(),
                        ))
                        .or_insert(index);
                }
                if is_known && index == self.locations.len() {
                    self.variables[variable].locations.push(index);
                    self.locations.push(location);
                }
                if !is_declaration {
                    assignments.push(Assignment { inst, variable, fragment, location: is_known.then_some(index) });
                }
            }
        }
        self.compute_label_offsets(&labels);
        Ok(assignments)
    }

    /// Intersects the scope of the variable with the live range of each operand of `location`.
    fn compute_extent(&self, recorder: &Recorder, location: &VariableLocation) -> LocationExtent {
        let (mut range, mut is_static) = (self.variables[location.variable].scope_range.clone(), true);
        for &value in &location.operands {
            let live_ranges = self.value_locations.get_location_ranges(value);
            if let Some((first, last)) = live_ranges.first().zip(live_ranges.last())
                && self.value_locations.get_static_location(recorder, value).is_none()
            {
                (range, is_static) = (range.start.max(first.1.start)..range.end.min(last.1.end), false);
            }
        }
        LocationExtent { range, is_static }
    }

    /// `labels` pairs each label with the remaining instructions of its block. Its offset is that of the first one with
    /// machine code.
    fn compute_label_offsets(&mut self, labels: &[(usize, &[Value])]) {
        if !labels.is_empty() {
            let mut offsets = SecondaryMap::<Value, Option<u32>>::new();
            let instructions = &self.value_locations.code.debug.instructions;
            instructions.iter().rev().for_each(|(range, inst)| offsets[*inst] = Some(range.start));
            for &(label, remaining_insts) in labels {
                self.variables[label].label_offset = remaining_insts.iter().find_map(|&inst| offsets[inst]);
            }
        }
    }

    /// Converts `record` to a location. Returns `None` if it covers no bits of `variable`.
    fn build_location(
        &self,
        recorder: &mut Recorder,
        variable: usize,
        record: DebugRecord,
        operands: &[Value],
    ) -> Result<Option<VariableLocation>> {
        let is_declaration = record.kind == DebugRecordKind::Declare;
        let mut expression = DiExpression::parse_elements(&recorder.read_expression_elements(record.expression)?);
        let mut fragment = expression.as_ref().and_then(|expression| expression.fragment);
        let mut result_kind = if is_declaration { ResultKind::Address } else { ResultKind::Value };
        // The expression applied to the address of an alloca; the operand is now a byte range of the alloca's contents.
        match (record.fragment, &mut expression) {
            (Some((0, 8)), Some(deref_expression)) if deref_expression.starts_with_deref() => {
                deref_expression.operations.remove(0);
                result_kind = ResultKind::Address;
            }
            (Some((offset, size)), Some(empty_expression)) if empty_expression.operations.is_empty() => {
                let bits = recorder.get_type_size(self.variables[variable].node.get_node(Field::Type))?.bit_width;
                let bits = bits.checked_next_multiple_of(8).unwrap_or(bits);
                let outer_fragment = fragment.unwrap_or(Fragment { offset: 0, size: bits });
                let (offset, size) = (8 * u64::from(offset), 8 * u64::from(size));
                let Some(remaining_bit_count @ 1..) = outer_fragment.size.checked_sub(offset) else { return Ok(None) };
                let inner_fragment = Fragment {
                    offset: outer_fragment.offset.saturating_add(offset),
                    size: size.min(remaining_bit_count),
                };
                fragment = Some(inner_fragment).filter(|inner_fragment| inner_fragment.size != bits);
            }
            (Some(_), _) => expression = None,
            (None, _) => {}
        }
        let has_location = |&value: &Value| match self.value_locations.get_static_location(recorder, value) {
            Some(operand) => operand != Operand::Unknown,
            None => !self.value_locations.get_location_ranges(value).is_empty(),
        };
        let expression = expression.filter(|_| !operands.is_empty() && operands.iter().all(has_location));
        Ok(Some(VariableLocation {
            expression,
            variable,
            fragment,
            result_kind,
            operands: operands.into(),
            is_declaration,
            ranges: Vec::new(),
        }))
    }

    fn iter_scope_variables(&self, scope: ScopeId) -> impl Iterator<Item = &Variable<'a>> {
        let remaining_entries = &self.by_scope[self.by_scope.partition_point(|entry| entry.0 < scope)..];
        remaining_entries.iter().take_while(move |entry| entry.0 == scope).map(|entry| &self.variables[entry.2])
    }

    /// Returns whether the function's first child DIE is its `this` parameter.
    pub fn starts_with_object_pointer(&self) -> bool {
        self.iter_scope_variables(ScopeId::FUNCTION)
            .next()
            .is_some_and(|first| first.node.has_flag(flags::OBJECT_POINTER))
    }

    pub fn has_variables_in(&self, scope: ScopeId) -> bool {
        self.iter_scope_variables(scope).next().is_some()
    }

    /// Records the DIEs of the variables and labels in `scope`.
    pub fn record_scope_variables(&self, recorder: &mut Recorder, scope: ScopeId) -> Result<()> {
        for variable in self.iter_scope_variables(scope) {
            if variable.node.kind == Kind::Label {
                recorder.begin_named_die(gimli::DW_TAG_label, &variable.node);
                if let Some(offset) = variable.label_offset {
                    recorder.begin_attribute(gimli::DW_AT_low_pc, gimli::DW_FORM_addr);
                    recorder.write_code_address(self.function, offset);
                }
            } else {
                if variable.instance == InlineInstance::default() {
                    recorder.add_fixup(DieFixup::LocalVariable(variable.id));
                }
                recorder.begin_variable(&variable.node);
                self.record_location(recorder, variable);
            }
            recorder.end_die();
        }
        if scope == ScopeId::FUNCTION {
            self.retained_entities.iter().for_each(|&entity| recorder.add_child(entity, None));
        }
        Ok(())
    }

    fn record_location(&self, recorder: &mut Recorder, variable: &Variable) {
        let locations = || variable.locations.iter().map(|&location_index| &self.locations[location_index]);
        let scope_range = &variable.scope_range;
        let is_declared = locations().any(|location| location.is_declaration);
        let mut spans = SmallVec::<LocationSpan, 1>::new();
        for variable_location in locations().filter(|variable_location| variable_location.is_declaration == is_declared)
        {
            let ranges = if is_declared { std::slice::from_ref(scope_range) } else { &variable_location.ranges };
            self.add_spans(recorder, variable_location, ranges, &mut spans);
        }
        if let [LocationSpan { range, fragment: None, location }] = &spans[..]
            && range == scope_range
        {
            return recorder.add_expression(gimli::DW_AT_location, location);
        }
        match &build_location_list(spans)[..] {
            [(range, location)] if range == scope_range => recorder.add_expression(gimli::DW_AT_location, location),
            entries => recorder.add_location_list(self.function, entries),
        }
    }

    /// Appends to `spans` the locations of `variable_location` over `ranges`. At most one operand may have a varying
    /// location.
    fn add_spans(
        &self,
        recorder: &Recorder,
        variable_location: &VariableLocation,
        ranges: &[Range<u32>],
        spans: &mut SmallVec<LocationSpan, 1>,
    ) {
        let Some(expression) = &variable_location.expression else { return };
        let static_operands: SmallVec<_, 2> = variable_location
            .operands
            .iter()
            .map(|&value| self.value_locations.get_static_location(recorder, value))
            .collect();
        let mut operands: SmallVec<_, 2> =
            static_operands.iter().map(|operand| operand.unwrap_or(Operand::Unknown)).collect();
        let mut add_span = |range: Range<u32>, operands: &[Operand]| {
            spans.extend(
                expression.build_location(variable_location.result_kind, operands).map(|location| LocationSpan {
                    range,
                    fragment: variable_location.fragment,
                    location,
                }),
            );
        };
        let Some(index) = static_operands.iter().position(Option::is_none) else {
            return ranges.iter().for_each(|range| add_span(range.clone(), &operands));
        };
        let value = variable_location.operands[index];
        let bits = recorder.writer.module.types.get_bit_width(self.value_locations.body.get_type(value));
        let live_ranges = self.value_locations.get_location_ranges(value);
        for range in ranges {
            let overlapping = &live_ranges[live_ranges.partition_point(|entry| entry.1.end <= range.start)..];
            for (_, live_range, location) in overlapping.iter().take_while(|entry| entry.1.start < range.end) {
                operands[index] = Operand::Allocated { location: *location, bits };
                add_span(range.start.max(live_range.start)..range.end.min(live_range.end), &operands);
            }
        }
    }
}
