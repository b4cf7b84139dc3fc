//! Debug info for the IR file itself: each instruction is a source line, and each named value is a variable.

use llc_ir::{BlockId, Body, Compound, GlobalId, NodeFlags, Op, Position, Type};
use llc_linkage::MachineCode;

use crate::DebugWriter;
use crate::di_expression::{DiExpression, ResultKind};
use crate::dominated_ranges::DominatedRanges;
use crate::entity_registry::EntityKey;
use crate::function::RecordedFunction;
use crate::lines::{LineRow, LineSequence, SourceFile};
use crate::recorder::Recorder;
use crate::value_locations::ValueLocations;

/// An IR text file from which the module was parsed.
pub struct IrFile<'a> {
    directory: &'a [u8],
    path: &'a [u8],
    line_starts: Vec<u32>,
    end: u32,
}

impl<'a> IrFile<'a> {
    /// A relative `path` is resolved against `directory`. `start` is the source position of the first byte of `text`.
    pub fn new(directory: &'a [u8], path: &'a [u8], text: &[u8], start: u32) -> Self {
        let line_offsets = memchr::memchr_iter(b'\n', text).map(|newline_offset| start + newline_offset as u32 + 1);
        let line_starts = std::iter::once(start).chain(line_offsets).collect();
        Self { directory, path, line_starts, end: start + text.len() as u32 }
    }

    pub(crate) fn to_source_file(&self) -> SourceFile {
        SourceFile::new(self.directory, self.path)
    }

    fn get_line_number(&self, position: Position) -> Option<u32> {
        let line = self.line_starts.partition_point(|&start| start <= position.0) as u32;
        (line > 0 && position.0 < self.end).then_some(line)
    }
}

impl DebugWriter<'_> {
    /// Returns the index in `ir_files` of the file that defines `id`. A global without a position is in the last file.
    pub(crate) fn find_ir_file(&self, id: GlobalId) -> Option<usize> {
        let position = self.module.globals[id].position;
        self.ir_files.partition_point(|file| file.line_starts[0] <= position.0).checked_sub(1)
    }
}

impl Recorder<'_> {
    pub fn record_ir_function(
        &mut self,
        file: &IrFile,
        id: GlobalId,
        body: &Body,
        code: &MachineCode,
    ) -> RecordedFunction {
        let (global, size) = (&self.writer.module.globals[id], code.bytes.len() as u32);
        let mut rows = LineSequence::begin_sequence(
            self,
            id,
            LineRow::at_function_start(None, file.get_line_number(global.position).unwrap_or(0)),
        );
        let mut ends_prologue = true;
        for (range, inst) in &code.debug.instructions {
            if let Some(line) =
                file.get_line_number(body[*inst].position).filter(|&line| ends_prologue || line != rows.last_row.line)
            {
                rows.add_row(
                    self,
                    LineRow { offset: range.start, ends_prologue, ..LineRow::at_function_start(None, line) },
                );
                ends_prologue = false;
            }
        }
        let rows = rows.end_sequence(self, size);
        let start = self.begin_range();
        self.begin_ir_global(gimli::DW_TAG_subprogram, id);
        self.add_flag(gimli::DW_AT_prototyped, true);
        if let Some(result) = global.as_function().map(|function| function.result.ty).filter(|&ty| ty != Type::VOID) {
            self.add_reference(gimli::DW_AT_type, EntityKey::Type(result));
        }
        self.add_function_code_attributes(id, size);
        self.record_named_values(id, body, code);
        self.end_die();
        RecordedFunction {
            id,
            size,
            metadata: None,
            entity: self.end_entity(start, None),
            rows,
            static_locals: Vec::new(),
        }
    }

    fn record_named_values(&mut self, function: GlobalId, body: &Body, code: &MachineCode) {
        let (value_locations, dominated_ranges) = (ValueLocations::new(body, code), DominatedRanges::new(body, code));
        for &(value, name) in &body.names {
            // A debug spill slot is stored to once, immediately after the definition of its value.
            let (ty, store) = match body[value].op {
                Op::Alloca { element, .. } if body[value].flags.contains(NodeFlags::DEBUG_SPILL_SLOT) => {
                    (element, dominated_ranges.stores[value])
                }
                _ => (body.get_type(value), None),
            };
            let Some(location) = value_locations
                .get_static_location(self, value)
                .and_then(|operand| DiExpression::default().build_location(ResultKind::Value, &[operand]))
            else {
                continue;
            };
            let original = store.map_or(value, |store| body.get_operands(store)[1]);
            let is_parameter =
                dominated_ranges.blocks[original] == Some(BlockId::ENTRY) && body[original].op == Op::Param;
            self.begin_die(if is_parameter { gimli::DW_TAG_formal_parameter } else { gimli::DW_TAG_variable });
            // A debugger would parse a numeric name as an integer literal.
            let prefix = if body[name].first().is_some_and(u8::is_ascii_digit) { &b"_"[..] } else { b"" };
            self.add_string(gimli::DW_AT_name, &[prefix, &body[name]].concat());
            self.add_reference(gimli::DW_AT_type, EntityKey::Type(ty));
            match store {
                Some(store) => {
                    let entries: Vec<_> = dominated_ranges
                        .get_ranges_after(store)
                        .into_iter()
                        .map(|range| (range, location.clone()))
                        .collect();
                    self.add_location_list(function, &entries);
                }
                None => self.add_expression(gimli::DW_AT_location, &location),
            }
            self.end_die();
        }
    }

    fn begin_ir_global(&mut self, tag: gimli::DwTag, id: GlobalId) {
        let global = &self.writer.module.globals[id];
        self.begin_die(tag);
        self.add_string(gimli::DW_AT_name, self.writer.plan.get_symbol_name(id));
        self.add_flag(gimli::DW_AT_external, !global.linkage.is_local());
        if let Some(line) =
            self.writer.find_ir_file(id).and_then(|index| self.writer.ir_files[index].get_line_number(global.position))
        {
            self.add_file(gimli::DW_AT_decl_file, None);
            self.add_unsigned(gimli::DW_AT_decl_line, line.into());
        }
    }

    pub fn record_ir_global(&mut self, id: GlobalId) {
        self.begin_ir_global(gimli::DW_TAG_variable, id);
        if let Some(variable) = self.writer.module.globals[id].as_variable() {
            self.add_reference(gimli::DW_AT_type, EntityKey::Type(variable.value_type));
        }
        if let Some(location) =
            DiExpression::default().build_location(ResultKind::Address, &[self.get_global_address(id)])
        {
            self.add_expression(gimli::DW_AT_location, &location);
        }
        self.end_die();
    }

    pub fn record_ir_type(&mut self, ty: Type) {
        let types = &self.writer.module.types;
        let mut begin_array = |element, length, is_vector| {
            self.begin_die(gimli::DW_TAG_array_type);
            self.add_reference(gimli::DW_AT_type, EntityKey::Type(element));
            self.add_flag(gimli::DW_AT_GNU_vector, is_vector);
            self.begin_die(gimli::DW_TAG_subrange_type);
            self.add_unsigned(gimli::DW_AT_count, length);
            self.end_die();
        };
        match types.get_compound(ty) {
            Some(&Compound::Array { element, length }) => begin_array(element, length, false),
            Some(&Compound::Vector { element, lanes })
                if types.get_bit_width(element) == 8 * types.get_alloc_size(element) =>
            {
                begin_array(element, lanes.into(), true);
            }
            Some(Compound::Struct { name, .. }) => {
                self.begin_die(gimli::DW_TAG_structure_type);
                self.add_string(gimli::DW_AT_name, name.as_deref().unwrap_or_default().as_bytes());
                self.add_unsigned(gimli::DW_AT_byte_size, types.get_alloc_size(ty));
                for (index, (field, offset)) in (0..).map_while(|index| types.get_member(ty, index)).enumerate() {
                    self.begin_die(gimli::DW_TAG_member);
                    self.add_string(gimli::DW_AT_name, format!("_{index}").as_bytes());
                    self.add_reference(gimli::DW_AT_type, EntityKey::Type(field));
                    self.add_unsigned(gimli::DW_AT_data_member_location, offset);
                    self.end_die();
                }
            }
            _ if ty.is_pointer() => {
                self.begin_die(gimli::DW_TAG_pointer_type);
                self.add_unsigned(gimli::DW_AT_byte_size, types.get_store_size(ty));
            }
            _ => {
                let (name, bits) = (types.display_type(ty).to_string(), types.get_bit_width(ty));
                let (encoding, size) = match ty {
                    Type::I1 => (gimli::DW_ATE_boolean, 1),
                    _ if ty.as_float().is_some() => (gimli::DW_ATE_float, types.get_alloc_size(ty)),
                    _ if ty.is_int() && bits.is_multiple_of(8) => (gimli::DW_ATE_signed, bits / 8),
                    _ => (gimli::DW_ATE_unsigned, types.get_store_size(ty)),
                };
                // Debuggers distinguish floating-point types of equal size by their C names.
                let name = match name.as_str() {
                    "half" => "_Float16",
                    "bfloat" => "__bf16",
                    "fp128" => "_Float128",
                    name => name,
                };
                return self.record_base_type(name.as_bytes(), encoding, size);
            }
        }
        self.end_die();
    }
}
