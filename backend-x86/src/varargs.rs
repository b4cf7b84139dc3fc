//! The System V `va_list`.

use llc_backend::abi::{VariadicArea, VariadicArgument, VariadicClass, emit_stack_va_arg};
use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::{Address, Builder};

pub const VA_LIST_SIZE: u32 = 24;

const GP_OFFSET: u64 = 0;
const FP_OFFSET: u64 = 4;
const OVERFLOW_ARG_AREA: u64 = 8;
const REG_SAVE_AREA: u64 = 16;

const GP_SAVE_AREA_END: u32 = 48;
const FP_SAVE_AREA_END: u32 = GP_SAVE_AREA_END + 128;

pub fn emit_va_start(builder: &mut Builder, va_list: Address, area: &VariadicArea) {
    for (field, offset) in
        [(GP_OFFSET, 8 * area.used_int_count), (FP_OFFSET, GP_SAVE_AREA_END + 16 * area.used_vector_count)]
    {
        let offset = builder.emit_int_constant(types::I32, offset.into());
        builder.emit_store(offset, va_list.add_offset(field));
    }
    for (field, address) in [(OVERFLOW_ARG_AREA, area.overflow_area), (REG_SAVE_AREA, area.register_save_area)] {
        let pointer = builder.emit_address(address);
        builder.emit_store(pointer, va_list.add_offset(field));
    }
}

pub fn emit_va_arg(builder: &mut Builder, va_list: Address, argument: VariadicArgument) -> clif::Value {
    let (field, slot_size, end) = match argument.class {
        VariadicClass::Int => (GP_OFFSET, argument.size.next_multiple_of(8), GP_SAVE_AREA_END),
        VariadicClass::Vector => (FP_OFFSET, 16, FP_SAVE_AREA_END),
        VariadicClass::Memory => return emit_stack_va_arg(builder, va_list.add_offset(OVERFLOW_ARG_AREA), argument),
    };
    let offset = builder.emit_load(types::I32, va_list.add_offset(field));
    let fits = builder.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, offset, i64::from(end - slot_size));
    builder.emit_if_else(fits, |builder, fits| {
        if !fits {
            return emit_stack_va_arg(builder, va_list.add_offset(OVERFLOW_ARG_AREA), argument);
        }
        let next_offset = builder.ins().iadd_imm_u(offset, i64::from(slot_size));
        builder.emit_store(next_offset, va_list.add_offset(field));
        let save_area = builder.emit_load(types::I64, va_list.add_offset(REG_SAVE_AREA));
        let offset = builder.ins().uextend(types::I64, offset);
        builder.ins().iadd(save_area, offset)
    })
}
