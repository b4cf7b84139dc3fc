//! The registers and stack slots that code generation assigned to the values of a function.

use std::ops::Range;

use llc_ir::{Body, NodeFlags, Op, Value};
use llc_linkage::{MachineCode, ValueLocation};
use rustc_hash::FxHashMap;

use crate::expression::Operand;
use crate::recorder::Recorder;

pub struct ValueLocations<'b> {
    pub body: &'b Body,
    pub code: &'b MachineCode,
    frame_slots: FxHashMap<Value, i64>,
}

impl<'b> ValueLocations<'b> {
    pub fn new(body: &'b Body, code: &'b MachineCode) -> Self {
        Self { body, code, frame_slots: code.debug.frame_slots.iter().copied().collect() }
    }

    /// Returns the location of `value` if it is the same throughout the function.
    pub fn get_static_location(&self, recorder: &Recorder, value: Value) -> Option<Operand> {
        let node = &self.body[value];
        Some(match (node.op, self.frame_slots.get(&value)) {
            (Op::Alloca { element, .. }, Some(&offset)) if node.flags.contains(NodeFlags::DEBUG_SPILL_SLOT) => {
                Operand::InFrame { offset, bits: 8 * recorder.writer.module.types.get_store_size(element) }
            }
            (_, Some(&offset)) => Operand::FrameAddress(offset),
            (Op::Global { global, offset }, _) => match recorder.get_global_address(global) {
                Operand::Address(address, _) => Operand::Address(address, offset),
                unknown => unknown,
            },
            _ if node.is_constant() => self.body.get_scalar_bits(value).map_or(Operand::Unknown, Operand::Constant),
            _ => return None,
        })
    }

    /// Returns the location of `value` in each of its live ranges.
    pub fn get_location_ranges(&self, value: Value) -> &[(Value, Range<u32>, ValueLocation)] {
        let locations = &self.code.debug.value_locations;
        let remaining_locations = &locations[locations.partition_point(|entry| entry.0 < value)..];
        &remaining_locations[..remaining_locations.partition_point(|entry| entry.0 == value)]
    }
}
