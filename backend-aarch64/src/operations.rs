//! The operations that Cranelift lacks.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::Parts;
use llc_backend::{Address, AddressKind, Builder, Code, Encoder, ExternalReference, IndirectBranchKind, Operation};
use llc_ir::Ordering;
use llc_linkage::AccessModel;

use crate::encode::{Aarch64Encoder, encode_words};
use crate::registers::IP0;
use crate::tls;

const BRK: u32 = 0xd420_0000;
const PFALSE: u32 = 0x2518_e400;
const READ_FPCR: u32 = 0xd53b_4400;
const ROUNDING_SHIFT: i64 = 22;

/// A failed comparison stores the old value back, since only a successful store-exclusive makes the paired load atomic.
const COMPARE_EXCHANGE_128: [u32; 9] = [
    0xc87f_a809, // retry: ldaxp x9, x10, [x0]
    0xeb01_013f, // cmp x9, x1
    0xfa42_0140, // ccmp x10, x2, #0, eq
    0x9a89_006b, // csel x11, x3, x9, eq
    0x9a8a_008c, // csel x12, x4, x10, eq
    0xc82d_b00b, // stlxp w13, x11, x12, [x0]
    0x35ff_ff4d, // cbnz w13, retry
    0xaa09_03e0, // mov x0, x9
    0xaa0a_03e1, // mov x1, x10
];

const COPY_PAIR: [u32; 2] = [
    0xa940_0c22, // ldp x2, x3, [x1]
    0xa900_0c02, // stp x2, x3, [x0]
];

const RESTORE_JUMP_BUFFER: [u32; 3] = [
    0xa940_401d, // ldp x29, x16, [x0]
    0xf940_0811, // ldr x17, [x0, #16]
    0x9100_023f, // mov sp, x17
];

pub fn emit_operation(builder: &mut Builder, operation: Operation, operands: &[clif::Value]) -> Option<Parts> {
    let wrap_result = |value| Some(Parts::from([value]));
    match operation {
        Operation::Round { intrinsic, .. } => return crate::intrinsics::emit_round(builder, intrinsic, operands[0]),
        Operation::ThreadPointer => return wrap_result(tls::emit_thread_pointer(builder)),
        Operation::SegmentLoad(_) | Operation::SegmentStore | Operation::X87(_) => return None,
        Operation::DepositBits | Operation::ExtractBits => return None,
        Operation::CycleCounter => {
            return Some(builder.emit_machine_code(encode_words(&[0xd53b_e040]), &[], &[types::I64]));
        } // cntvct_el0
        Operation::Prefetch { write, locality } => {
            let policy = if locality == 0 { 1 } else { u32::from(3 - locality) << 1 };
            let prfm = 0xf980_0000 | u32::from(write) << 4 | policy;
            builder
                .emit_void_instruction(operands, move |registers| encode_words(&[prfm | u32::from(registers[0]) << 5]));
        }
        Operation::CountZerosOfNonZero { .. } => return None,
        Operation::ClearCache => return Some(builder.emit_runtime_call("__clear_cache", operands, &[])),
        Operation::DebugTrap => builder.emit_preserving_machine_code(encode_words(&[BRK | 0xf000 << 5]), &[]),
        Operation::UbsanTrap { kind } => {
            builder.emit_preserving_machine_code(encode_words(&[BRK | (0x5500 | u32::from(kind)) << 5]), &[])
        }
        Operation::GetRounding => return wrap_result(emit_get_rounding(builder)),
        Operation::SetRounding => emit_set_rounding(builder, operands[0]),
        Operation::ReadRegister("sp") => return wrap_result(builder.emit_stack_pointer()),
        Operation::ReadRegister("fp" | "x29") => return wrap_result(builder.emit_address(Address::FRAME_RECORD)),
        Operation::ReadRegister("x18" | "w18") => {
            return Some(builder.emit_machine_code(encode_words(&[0xaa12_03e0]), &[], &[types::I64]));
        }
        Operation::ReadRegister(_) => return None,
        Operation::StripReturnAddress => {
            // xpaclri operates on the link register, and is in the hint space, so every CPU accepts it.
            let strip_code = encode_words(&[0xaa1e_03e9, 0xaa00_03fe, 0xd503_20ff, 0xaa1e_03e0, 0xaa09_03fe]);
            return Some(builder.emit_machine_code(strip_code, operands, &[types::I64]));
        }
        Operation::InitTrampoline => emit_init_trampoline(builder, operands[0], operands[1], operands[2]),
        Operation::CompareExchange128 => {
            return Some(builder.emit_machine_code(encode_words(&COMPARE_EXCHANGE_128), operands, &[types::I64; 2]));
        }
        Operation::AtomicLoad128(ordering) => {
            return Some(builder.emit_machine_code(encode_atomic_load_128(ordering), operands, &[types::I64; 2]));
        }
        Operation::SingleAccessCopy { size: 16 } => {
            return Some(builder.emit_machine_code(encode_words(&COPY_PAIR), operands, &[]));
        }
        Operation::SingleAccessCopy { .. } => return None,
        // A write of a vector register zeroes the rest of its SVE register, so only the predicates remain.
        Operation::ZeroUnallocatedRegisters if builder.subtarget.has_feature("sve") => {
            builder.emit_preserving_machine_code(
                encode_words(&Vec::from_iter((0..16).map(|number| PFALSE | number))),
                &[],
            );
        }
        Operation::ZeroUnallocatedRegisters => {}
        Operation::SaveShadowStack | Operation::EnterInterrupt => return None,
        Operation::LongJump if builder.subtarget.hardening.has_hardware_shadow_stack => return None,
        Operation::AbsoluteAddress(symbol) => {
            let [low, high] =
                [AddressKind::Symbol(symbol.clone(), AccessModel::Absolute64), AddressKind::UpperHalf(symbol.clone())]
                    .map(|kind| builder.emit_symbol_value(ExternalReference::Address(kind), 0, true));
            return wrap_result(builder.ins().bor(low, high));
        }
        Operation::LongJump => {
            let mut code = encode_words(&RESTORE_JUMP_BUFFER);
            Aarch64Encoder.encode_hardened_branch(&mut code, IndirectBranchKind::TailCall, IP0, builder.subtarget);
            builder.emit_preserving_machine_code(code, operands);
        }
    }
    Some(Parts::new())
}

/// A sequentially consistent load starts with a load-acquire, which orders it after an earlier store-release.
fn encode_atomic_load_128(ordering: Ordering) -> Code {
    let instructions = [
        (ordering == Ordering::SeqCst).then_some(0xc8df_fc01), // ldar x1, [x0]
        Some(0xa940_0400),                                     // ldp x0, x1, [x0]
        (ordering >= Ordering::Acquire).then_some(0xd503_39bf), // dmb ishld
    ];
    encode_words(&instructions.into_iter().flatten().collect::<Vec<_>>())
}

/// FPCR's rounding mode is one less than `FLT_ROUNDS`, modulo 4.
fn emit_get_rounding(builder: &mut Builder) -> clif::Value {
    let fpcr = builder.emit_machine_code(encode_words(&[READ_FPCR]), &[], &[types::I32])[0];
    let field = builder.ins().ushr_imm_u(fpcr, ROUNDING_SHIFT);
    let mode = builder.ins().iadd_imm_u(field, 1);
    builder.ins().band_imm_u(mode, 3)
}

fn emit_set_rounding(builder: &mut Builder, mode: clif::Value) {
    let fpcr = builder.emit_machine_code(encode_words(&[READ_FPCR]), &[], &[types::I64])[0];
    let mode = builder.ins().uextend(types::I64, mode);
    let field = builder.ins().iadd_imm_s(mode, -1);
    let (field, mask) =
        (builder.ins().ishl_imm_u(field, ROUNDING_SHIFT), builder.emit_int_constant(types::I64, 3 << ROUNDING_SHIFT));
    let fpcr = builder.ins().bitselect(mask, field, fpcr);
    builder.emit_preserving_machine_code(encode_words(&[0xd51b_4400]), &[fpcr]); // msr fpcr
}

/// Writes `ldr x15, nest; ldr x17, function; br x17`, a word of padding, and the two addresses.
fn emit_init_trampoline(builder: &mut Builder, trampoline: clif::Value, function: clif::Value, nest: clif::Value) {
    let code = [0x5800_00b1_5800_008f, 0xd61f_0220].map(|pair| builder.emit_int_constant(types::I64, pair));
    for (offset, value) in (0..).step_by(8).zip([code[0], code[1], nest, function]) {
        builder.emit_store(value, Address::from(trampoline).add_offset(offset));
    }
    let end = builder.ins().iadd_imm_u(trampoline, 12);
    builder.emit_runtime_call("__clear_cache", &[trampoline, end], &[]);
}
