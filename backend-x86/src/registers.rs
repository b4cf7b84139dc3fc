//! Register constants.

use llc_backend::{Reg, RegisterInfo, make_register_range};

pub const RAX: Reg = Reg::Int(0);
pub const RCX: Reg = Reg::Int(1);
pub const RDX: Reg = Reg::Int(2);
pub const RBX: Reg = Reg::Int(3);
pub const RSP: Reg = Reg::Int(4);
pub const RBP: Reg = Reg::Int(5);
pub const RSI: Reg = Reg::Int(6);
pub const RDI: Reg = Reg::Int(7);
pub const R8: Reg = Reg::Int(8);
pub const R9: Reg = Reg::Int(9);
pub const R10: Reg = Reg::Int(10);
pub const R11: Reg = Reg::Int(11);
pub const R12: Reg = Reg::Int(12);
pub const R13: Reg = Reg::Int(13);
pub const R14: Reg = Reg::Int(14);
pub const R15: Reg = Reg::Int(15);

pub const fn get_xmm(number: u8) -> Reg {
    Reg::Vector(number)
}

pub const INT_ARGUMENTS: &[Reg] = &[RDI, RSI, RDX, RCX, R8, R9];
pub const VECTOR_ARGUMENTS: &[Reg] = &make_register_range::<8>(get_xmm(0));

pub static REGISTERS: RegisterInfo = RegisterInfo {
    stack_pointer: RSP,
    frame_pointer: RBP,
    link_register: None,
    scratch: R11,
    vector_scratch: get_xmm(15),
    native_arguments: [INT_ARGUMENTS, VECTOR_ARGUMENTS],
    native_results: [&[RAX, RDX, RCX], &[get_xmm(0), get_xmm(1)]],
    native_struct_return: None,
    dwarf_int_numbers: &[0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15],
    dwarf_first_vector: 17,
    dwarf_return_address: 16,
};
