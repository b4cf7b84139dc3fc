//! The AAPCS64 `va_list`.

use llc_backend::abi::{VariadicArea, VariadicArgument, VariadicClass, emit_stack_va_arg};
use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::{Address, Builder};

pub const VA_LIST_SIZE: u32 = 32;

const STACK: u64 = 0;
const GR_TOP: u64 = 8;
const VR_TOP: u64 = 16;
const GR_OFFS: u64 = 24;
const VR_OFFS: u64 = 28;

const INT_SAVE_AREA_BYTES: u64 = 64;
const VECTOR_SAVE_AREA_BYTES: u64 = 128;

pub fn emit_va_start(builder: &mut Builder, va_list: Address, area: &VariadicArea) {
    let int_area_end = area.register_save_area.add_offset(INT_SAVE_AREA_BYTES);
    for (field, address) in
        [(STACK, area.overflow_area), (GR_TOP, int_area_end), (VR_TOP, int_area_end.add_offset(VECTOR_SAVE_AREA_BYTES))]
    {
        let pointer = builder.emit_address(address);
        builder.emit_store(pointer, va_list.add_offset(field));
    }
    for (field, used_bytes, area_bytes) in [
        (GR_OFFS, 8 * area.used_int_count, INT_SAVE_AREA_BYTES),
        (VR_OFFS, 16 * area.used_vector_count, VECTOR_SAVE_AREA_BYTES),
    ] {
        let offset = builder.emit_int_constant(types::I32, i64::from(used_bytes) - area_bytes as i64);
        builder.emit_store(offset, va_list.add_offset(field));
    }
}

pub fn emit_va_arg(builder: &mut Builder, va_list: Address, argument: VariadicArgument) -> clif::Value {
    let (top, field, step) = match argument.class {
        VariadicClass::Int => (GR_TOP, GR_OFFS, i64::from(argument.size.next_multiple_of(8))),
        VariadicClass::Vector => (VR_TOP, VR_OFFS, 16),
        VariadicClass::Memory => return emit_stack_va_arg(builder, va_list.add_offset(STACK), argument),
    };
    let offset = builder.emit_load(types::I32, va_list.add_offset(field));
    let offset = builder.ins().iadd_imm_s(offset, step - 1);
    let offset = builder.ins().band_imm_s(offset, -step);
    let is_in_register = builder.ins().icmp_imm_s(IntCC::SignedLessThan, offset, 0);
    builder.emit_if_else(is_in_register, |builder, is_in_register| {
        let next_offset = builder.ins().iadd_imm_s(offset, if is_in_register { step } else { 0 });
        builder.emit_store(next_offset, va_list.add_offset(field));
        if !is_in_register {
            return emit_stack_va_arg(builder, va_list.add_offset(STACK), argument);
        }
        let (top, offset) =
            (builder.emit_load(types::I64, va_list.add_offset(top)), builder.ins().sextend(types::I64, offset));
        builder.ins().iadd(top, offset)
    })
}
