//! Maps machine code ranges to the IR nodes that they were generated from.

use std::ops::Range;

use cranelift_codegen::ir::{RelSourceLoc, ValueLabel, ValueLabelAssignments, ValueLabelStart};
use cranelift_codegen::{CompiledCode, LabelValueLoc};
use llc_backend::machine::FinalCode;
use llc_backend::repr::Representation;
use llc_backend::{Address, AddressBase, Reg, clif};
use llc_ir::{Op, Value};
use llc_linkage::{DebugMap, ValueLocation};
use regalloc2::RegClass;
use rustc_hash::FxHashSet;

use crate::Context;
use crate::function::{Binding, TranslatedFunction, Translator};
use crate::source_loc_tag::SourceLocTag;

impl Translator<'_> {
    /// Labels the operands of debug records, so that the register allocator reports their locations.
    pub fn label_values(&mut self) {
        let body = self.body;
        let records =
            body.blocks.values().flat_map(|block| &block.insts).filter(|&&inst| matches!(body[inst].op, Op::Debug(_)));
        for &value in records.flat_map(|&record| body.get_operands(record)) {
            if let (Binding::Value(lowered), Representation::Scalar(_)) =
                (self.get_binding(value), self.legaliser.get_shape(body.get_type(value)))
            {
                let dfg = &mut self.legaliser.builder.func.dfg;
                let lowered = dfg.resolve_aliases(lowered.get_single_part());
                let labels = dfg.values_labels.get_or_insert_default().entry(lowered);
                if let ValueLabelAssignments::Starts(starts) =
                    labels.or_insert(ValueLabelAssignments::Starts(Vec::new()))
                {
                    starts.push(ValueLabelStart {
                        from: RelSourceLoc::default(),
                        label: ValueLabel::from_u32(value.as_u32()),
                    });
                }
            }
        }
    }
}

pub fn build_debug_map(
    cx: &Context,
    translated: &TranslatedFunction,
    compiled: &CompiledCode,
    finished: &FinalCode,
) -> DebugMap {
    let map_range = |range: Range<u32>| finished.map_offset(range.start)..finished.map_offset(range.end);
    let ranges = compiled.buffer.get_srclocs_sorted().iter();
    let mut instructions: Vec<_> = ranges
        .filter_map(|range| {
            Some((map_range(range.start..range.end), SourceLocTag::decode_location(range.loc.as_abs())?.1))
        })
        .collect();
    instructions.retain(|(range, _)| !range.is_empty());
    let frame_offset = |address: &Address| match address.base {
        AddressBase::Slot(slot) => Some(i64::from(finished.get_slot_offset(slot)) + address.offset),
        AddressBase::Value(_) => None,
    };
    DebugMap {
        prologue_end: instructions.first().map_or(0, |(range, _)| range.start),
        instructions,
        frame_slots: translated
            .storage
            .iter()
            .filter_map(|(value, address)| Some((*value, frame_offset(address)?)))
            .collect(),
        value_locations: compute_value_locations(cx, translated, compiled, finished),
    }
}

fn compute_value_locations(
    cx: &Context,
    translated: &TranslatedFunction,
    compiled: &CompiledCode,
    finished: &FinalCode,
) -> Vec<(Value, Range<u32>, ValueLocation)> {
    if compiled.value_labels_ranges.is_empty() {
        return Vec::new();
    }
    let registers = cx.target.get_encoder().get_register_info();
    let return_addresses: Vec<u32> =
        compiled.buffer.call_sites().map(|site| finished.map_offset(site.ret_addr)).collect();
    let hot_code_end = find_hot_code_end(translated.built.func, compiled);
    let locate = |(loc, start, mut end)| match loc {
        LabelValueLoc::Reg(register) => {
            let encoding = register.to_real_reg()?.hw_enc();
            let register = if register.class() == RegClass::Int { Reg::Int(encoding) } else { Reg::Vector(encoding) };
            // A debugger looks up the caller's variables at the return address minus 1, where the callee has already
            // clobbered the argument registers.
            let is_argument = registers.native_arguments.iter().any(|list| list.contains(&register));
            let call = return_addresses
                .get(return_addresses.partition_point(|&address| address <= start))
                .filter(|&&address| address <= end);
            if let Some(&address) = call.filter(|&&address| is_argument || address == end) {
                end = address - 1;
            }
            Some((start..end, ValueLocation::Register(registers.to_dwarf_register(register).0)))
        }
        LabelValueLoc::CFAOffset(offset) => {
            Some((start..end, ValueLocation::CfaOffset(finished.map_spill_offset(offset)?)))
        }
    };
    let mut locations = Vec::new();
    for (label, ranges) in &compiled.value_labels_ranges {
        let value = Value::from_u32(label.as_u32());
        locations.extend(
            ranges
                .iter()
                .map(|range| {
                    (range.loc, finished.map_offset(range.start), finished.map_offset(range.end.min(hot_code_end)))
                })
                .filter(|range| range.1 < range.2)
                .filter_map(locate)
                .map(|(range, location)| (value, range, location)),
        );
    }
    locations.sort_by_key(|entry| (entry.0, entry.1.start));
    locations
}

/// Returns the end offset of the non-cold code. Cranelift does not track values in cold blocks, which are emitted last,
/// and extends earlier ranges across them.
fn find_hot_code_end(func: &clif::Function, compiled: &CompiledCode) -> u32 {
    let cold_blocks = func.layout.blocks().filter(|&block| func.is_effectively_cold(block));
    let cold: FxHashSet<u32> =
        cold_blocks.flat_map(|block| func.layout.block_insts(block)).map(|inst| func.srcloc(inst).bits()).collect();
    let mut ranges = compiled.buffer.get_srclocs_sorted().iter();
    ranges
        .rfind(|range| !range.loc.as_abs().is_default() && !cold.contains(&range.loc.as_abs().bits()))
        .map_or(0, |range| range.end)
}
