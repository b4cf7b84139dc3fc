//! Target-independent support for `va_start` and `va_arg`.

use crate::clif::{self, InstBuilder, types};
use crate::{Address, Builder};

/// The locations of a variadic function's unnamed arguments.
#[derive(Clone, Copy, Debug)]
pub struct VariadicArea {
    /// 8 bytes for each integer argument register, then 16 bytes for each vector argument register.
    pub register_save_area: Address,
    pub used_int_count: u32,
    pub used_vector_count: u32,
    pub overflow_area: Address,
}

#[derive(Clone, Copy, Debug)]
pub struct VariadicArgument {
    pub class: VariadicClass,
    pub size: u32,
    pub align: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariadicClass {
    Int,
    Vector,
    Memory,
}

/// Advances the pointer stored at `cursor` past one stack argument, and returns the argument's address.
pub fn emit_stack_va_arg(builder: &mut Builder, cursor: Address, argument: VariadicArgument) -> clif::Value {
    let mut address = builder.emit_load(types::I64, cursor);
    if argument.align > 8 {
        address = builder.emit_align_up(address, argument.align.into());
    }
    let next_address = builder.ins().iadd_imm_u(address, i64::from(argument.size.next_multiple_of(8)));
    builder.emit_store(next_address, cursor);
    address
}
