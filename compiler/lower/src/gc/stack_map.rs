//! The records of `.llvm_stackmaps`. Cranelift does not report register assignments, so each value is spilled to a
//! stack slot.

use cranelift_codegen::CompiledCode;
use llc_backend::clif::{self, InstBuilder};
use llc_backend::machine::FinalCode;
use llc_backend::{Address, AddressBase, Slot, SlotPool, Target};
use llc_ir::{Diagnostic, Op, Result, Value, fold};
use llc_linkage::{StackMapLocation, StackMapRecord, StackMaps};
use rustc_hash::FxHashMap;

use super::GcState;
use crate::function::{Binding, Translator};

pub(super) const MAX_SHADOW_BYTES: u32 = 4096;

#[derive(Clone, Copy)]
pub enum Location {
    Constant(i64),
    /// An address in the frame.
    Direct(Slot, i32),
    /// A stack slot that contains the value, and the value's size in bytes.
    Spilled(Slot, u16),
    /// A register that contains the value, and the value's size in bytes.
    Register(llc_backend::Reg, u16),
}

pub struct Record {
    pub id: u64,
    pub locations: Vec<Location>,
    /// If set, the record's offset is this many bytes before the end of the next call, instead of the current offset.
    pub call_distance: Option<u32>,
}

#[derive(Default)]
pub struct StackMapBuilder {
    records: Vec<Record>,
    /// The spill slots, shared by all records.
    slots: SlotPool,
    /// The locations assigned to values in the current record.
    location_cache: FxHashMap<Value, Location>,
}

impl Translator<'_> {
    /// The arguments of `inst` are `[id, shadow bytes, values...]`.
    pub(super) fn lower_stack_map(&mut self, inst: Value) -> Result<()> {
        let arguments = self.body.get_call_arguments(inst);
        let shadow_bytes = self.get_immediate(arguments[1]);
        if shadow_bytes > MAX_SHADOW_BYTES.into() {
            let message =
                format!("stack map shadow of {shadow_bytes} bytes exceeds the maximum of {MAX_SHADOW_BYTES} bytes");
            return Err(Diagnostic::new_unsupported(self.legaliser.builder.position, message));
        }
        let locations = arguments[2..].iter().map(|&value| self.lower_stack_map_operand(value)).collect();
        self.add_stack_map_record(Record { id: self.get_immediate(arguments[0]), locations, call_distance: None });
        self.legaliser.builder.emit_nops((shadow_bytes as u32).next_multiple_of(4));
        Ok(())
    }

    /// Returns the argument `value`, which the reader has verified to be a constant.
    pub(super) fn get_immediate(&self, value: Value) -> u64 {
        self.body.get_scalar_bits(value).unwrap_or(0) as u64
    }

    pub(super) fn lower_stack_map_operand(&mut self, node: Value) -> Location {
        if let Some(&location) = self.safepoints.maps.location_cache.get(&node) {
            return location;
        }
        let (ty, bits) =
            (self.body.get_type(node), self.legaliser.builder.types.get_bit_width(self.body.get_type(node)));
        let location = match (self.body[node].op, self.get_binding(node)) {
            (Op::Scalar(value), _) if ty.as_float().is_none() => {
                Location::Constant(fold::sign_extend(value.into(), bits as u32) as i64)
            }
            (Op::Alloca { .. }, Binding::Address(Address { base: AddressBase::Slot(slot), offset })) => {
                Location::Direct(slot, offset as i32)
            }
            _ => self.spill_stack_map_operand(node),
        };
        self.safepoints.maps.location_cache.insert(node, location);
        location
    }

    fn spill_stack_map_operand(&mut self, node: Value) -> Location {
        let value = self.lower_operand(node);
        let Ok(size) = u16::try_from(self.legaliser.builder.types.get_store_size(value.ty)) else {
            self.legaliser.builder.report_unsupported("a value in a stack map must be smaller than 64 KiB");
            return Location::Constant(0);
        };
        let slot = self.safepoints.maps.slots.allocate_slot(&mut self.legaliser.builder, size.into(), 8);
        self.legaliser.emit_typed_store(value, slot.into());
        Location::Spilled(slot, size)
    }

    /// Adds `record` at the current position. Its index is attached to a sequence point, because Cranelift drops the
    /// debug tags of an invoke.
    pub(super) fn add_stack_map_record(&mut self, record: Record) {
        if record.locations.len() > u16::MAX.into() {
            self.legaliser.builder.report_unsupported(format!(
                "stack map has {} locations, expected at most 65,535",
                record.locations.len()
            ));
        }
        let (point, maps) = (self.legaliser.builder.ins().sequence_point(), &mut self.safepoints.maps);
        self.legaliser.builder.func.debug_tags.set(point, [clif::DebugTag::User(maps.records.len() as u32)]);
        self.legaliser.builder.frame.uses_frame_pointer = true;
        maps.records.push(record);
        maps.slots.release_all_slots();
        maps.location_cache = FxHashMap::default();
    }
}

impl GcState {
    pub fn has_records(&self) -> bool {
        !self.maps.records.is_empty()
    }

    /// As in llc, locations in a fixed-size frame are relative to the stack pointer.
    pub fn build_stack_maps(
        &self,
        target: &dyn Target,
        compiled: &CompiledCode,
        finished: &FinalCode,
    ) -> Option<StackMaps> {
        self.maps.records.first()?;
        let (registers, layout) = (target.get_encoder().get_register_info(), &finished.layout);
        let (base, bias, frame_size) = match (layout.is_dynamic, layout.get_frame_pointer_offset() as u32) {
            (true, _) => (registers.frame_pointer, 0, u64::MAX),
            (false, frame_bytes) => {
                let frame_record_size = if registers.link_register.is_some() { 16 } else { 8 };
                (registers.stack_pointer, frame_bytes as i32, u64::from(frame_bytes) + frame_record_size)
            }
        };
        let register = registers.to_dwarf_register(base).0;
        let describe = |location: &Location| match *location {
            Location::Constant(value) => StackMapLocation::Constant(value),
            Location::Register(register, size) => {
                StackMapLocation::Register { register: registers.to_dwarf_register(register).0, size }
            }
            Location::Direct(slot, offset) => {
                StackMapLocation::Direct { register, offset: finished.get_slot_offset(slot) + bias + offset }
            }
            Location::Spilled(slot, size) => {
                StackMapLocation::Indirect { register, offset: finished.get_slot_offset(slot) + bias, size }
            }
        };
        let return_addresses: Vec<_> = compiled.buffer.call_sites().map(|site| site.ret_addr).collect();
        let records = compiled.buffer.debug_tags().filter_map(|tagged_location| {
            let &[clif::DebugTag::User(record_index)] = tagged_location.tags else { return None };
            let Record { id, locations, call_distance } = &self.maps.records[record_index as usize];
            let offset = if call_distance.is_some() {
                return_addresses[return_addresses.partition_point(|&it| it <= tagged_location.offset)]
            } else {
                tagged_location.offset
            };
            let locations = locations.iter().map(describe).collect();
            Some(StackMapRecord {
                id: *id,
                offset: finished.map_offset(offset) - call_distance.unwrap_or(0),
                locations,
            })
        });
        Some(StackMaps { frame_size, records: records.collect() })
    }
}
