//! AArch64 register definitions.

use llc_backend::{Reg, RegisterInfo, make_register_range};

pub const fn x(number: u8) -> Reg {
    Reg::Int(number)
}

pub const fn v(number: u8) -> Reg {
    Reg::Vector(number)
}

/// Cranelift allocates neither `IP0` nor `IP1`.
pub const IP0: Reg = x(16);
pub const IP1: Reg = x(17);
pub const FP: Reg = x(29);
pub const LR: Reg = x(30);
pub const SP: Reg = x(31);

pub const INT_ARGUMENTS: &[Reg] = &make_register_range::<8>(x(0));
pub const VECTOR_ARGUMENTS: &[Reg] = &make_register_range::<8>(v(0));

pub static REGISTERS: RegisterInfo = RegisterInfo {
    stack_pointer: SP,
    frame_pointer: FP,
    link_register: Some(LR),
    scratch: IP0,
    vector_scratch: v(31),
    native_arguments: [INT_ARGUMENTS, VECTOR_ARGUMENTS],
    native_results: [INT_ARGUMENTS, VECTOR_ARGUMENTS],
    native_struct_return: Some(x(8)),
    dwarf_int_numbers: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29,
        30, 31,
    ],
    dwarf_first_vector: 64,
    dwarf_return_address: 30,
};
