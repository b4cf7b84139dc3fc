//! Lowers the operations for which Cranelift has no instruction.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::features::Subtarget;
use llc_backend::repr::Parts;
use llc_backend::{
    Address, AddressKind, Builder, Code, Encoder, ExternalReference, IndirectBranchKind, InstructionResult, Operation,
    Reg,
};
use llc_linkage::AccessModel;

use crate::encode::{REX_W, emit_memory_instruction};
use crate::machine::fields::{self, Fields, Operand};
use crate::registers::*;
use crate::{encode::X86Encoder, hardening, tls, x87};

const GS_PREFIX: u8 = 0x65;
const VZEROUPPER: &[u8] = &[0xc5, 0xf8, 0x77];

const ATOMIC_LOAD_128: &[u8] = &[
    0xc5, 0xf9, 0x6f, 0x07, // vmovdqa xmm0, [rdi]
    0xc4, 0xe1, 0xf9, 0x7e, 0xc0, // vmovq rax, xmm0
    0xc4, 0xe3, 0xf9, 0x16, 0xc2, 0x01, // vpextrq rdx, xmm0, 1
];

pub fn emit_operation(builder: &mut Builder, operation: Operation, operands: &[clif::Value]) -> Option<Parts> {
    let single_part = |value| Some(Parts::from([value]));
    match operation {
        Operation::Round { intrinsic, is_strict } => {
            return crate::intrinsics::emit_rounding(builder, intrinsic, is_strict, operands[0]);
        }
        Operation::ThreadPointer => return single_part(tls::emit_thread_pointer(builder)),
        Operation::SegmentLoad(ty) => {
            return Some(builder.emit_machine_code(encode_segment_access(ty, 0x8a, RAX), operands, &[ty]));
        }
        Operation::SegmentStore => {
            let access = encode_segment_access(builder.get_value_type(operands[1]), 0x88, RSI);
            builder.emit_preserving_machine_code(access, operands);
        }
        Operation::DepositBits | Operation::ExtractBits => {
            let prefix = if matches!(operation, Operation::DepositBits) { 0xc3 } else { 0xc2 };
            let code = [0xc4, 0xe2, prefix, 0xf5, 0xc6]; // pdep or pext rax, rdi, rsi
            let has_instruction = builder.subtarget.has_feature("bmi2");
            return has_instruction.then(|| builder.emit_machine_code(&code[..], operands, &[types::I64]));
        }
        Operation::CycleCounter => {
            let halves = builder.emit_machine_code(&[0x0f, 0x31][..], &[], &[types::I64; 2]); // rdtsc
            let high = builder.ins().ishl_imm_u(halves[1], 32);
            return single_part(builder.ins().bor(halves[0], high));
        }
        Operation::Prefetch { write, locality } => {
            let (opcode, hint) =
                if write && builder.subtarget.has_feature("prfchw") { (0x0d, 1) } else { (0x18, (4 - locality) & 3) };
            builder.emit_void_instruction(operands, move |registers| {
                let rm = Operand::Memory(fields::Address { base: Some(registers[0]), ..Default::default() });
                Code::from(&Fields { opcode: 0x100 | opcode, reg: hint, rm, ..Fields::default() }.encode(false)[..])
            });
        }
        Operation::CountZerosOfNonZero { is_leading } => return emit_bit_scan(builder, is_leading, operands[0]),
        Operation::ClearCache => {}
        Operation::DebugTrap => builder.emit_preserving_machine_code(&[0xcc][..], &[]),
        Operation::UbsanTrap { kind } => builder.emit_preserving_machine_code(&[0x67, 0x0f, 0xb9, 0x40, kind][..], &[]), // ud1
        Operation::GetRounding => return single_part(emit_get_rounding(builder)),
        Operation::SetRounding => emit_set_rounding(builder, operands[0]),
        Operation::ReadRegister("rsp" | "esp") => return single_part(builder.emit_stack_pointer()),
        Operation::ReadRegister("rbp" | "ebp") => return single_part(builder.emit_address(Address::FRAME_RECORD)),
        Operation::ReadRegister(_) => return None,
        Operation::StripReturnAddress => return single_part(operands[0]),
        Operation::InitTrampoline => init_trampoline(builder, operands[0].into(), operands[1], operands[2]),
        Operation::CompareExchange128 => {
            let [expected, replacement] = [1, 3].map(|low| builder.ins().iconcat(operands[low], operands[low + 1]));
            let flags = builder.get_memory_flags();
            let old = builder.ins().atomic_cas(flags, operands[0], expected, replacement);
            let (low, high) = builder.ins().isplit(old);
            return Some(Parts::from(&[low, high]));
        }
        Operation::AtomicLoad128(_) => {
            return Some(builder.emit_machine_code(ATOMIC_LOAD_128, operands, &[types::I64; 2]));
        }
        Operation::SingleAccessCopy { size } => {
            return Some(builder.emit_machine_code(encode_single_access_copy(builder.subtarget, size)?, operands, &[]));
        }
        Operation::ZeroUnallocatedRegisters => {
            builder.emit_preserving_machine_code(encode_register_zeroing(builder.subtarget), &[])
        }
        Operation::SaveShadowStack => {
            return Some(builder.emit_machine_code(hardening::SAVE_SHADOW_STACK, operands, &[]));
        }
        Operation::EnterInterrupt => builder.emit_preserving_machine_code(&[0xfc][..], &[]), // cld
        Operation::AbsoluteAddress(symbol) => {
            let kind = AddressKind::Symbol(symbol.clone(), AccessModel::Absolute64);
            return single_part(builder.emit_symbol_value(ExternalReference::Address(kind), 0, false));
        }
        Operation::LongJump => {
            let mut code = Code::from(if builder.subtarget.hardening.has_hardware_shadow_stack {
                hardening::RESTORE_SHADOW_STACK
            } else {
                &[]
            });
            for (register, offset) in [(RBP, 0), (R11, 8), (RSP, 16)] {
                X86Encoder.encode_load(&mut code, register, 8, RDI.to_memory_operand(offset));
            }
            X86Encoder.encode_hardened_branch(&mut code, IndirectBranchKind::TailCall, R11, builder.subtarget);
            builder.emit_preserving_machine_code(code, operands);
        }
        Operation::X87(operation) => return Some(x87::emit_operation(builder, operation, operands)),
    }
    Some(Parts::new())
}

/// Returns `None` if Cranelift's instruction, which also accepts zero, is as fast.
fn emit_bit_scan(builder: &mut Builder, is_leading: bool, value: clif::Value) -> Option<Parts> {
    if builder.subtarget.has_feature(if is_leading { "lzcnt" } else { "bmi" }) {
        return None;
    }
    let ty = builder.get_value_type(value);
    // A CPU without `tzcnt` runs it as `bsf`, which is slower on those that have both.
    let (opcode, repeat_prefix) = if is_leading { (0x1bd, 0) } else { (0x1bc, 0xf3) };
    let index = builder.emit_instruction(&[value], InstructionResult::Separate(ty), move |registers| {
        let (reg, rm, is_wide) = (registers[1], Operand::Register(registers[0]), ty == types::I64);
        Code::from(&Fields { opcode, repeat_prefix, reg, rm, is_wide, ..Fields::default() }.encode(false)[..])
    });
    Some(Parts::from([if is_leading { builder.ins().bxor_imm_u(index, i64::from(ty.bits() - 1)) } else { index }]))
}

/// Zeroes the x87 stack, the upper parts of the vector registers, and the registers that AVX-512 adds.
fn encode_register_zeroing(subtarget: &Subtarget) -> Code {
    let mut code = Code::default();
    if subtarget.has_feature("x87") && !subtarget.has_soft_float_abi {
        code.write_bytes([[[0xd9, 0xee]; 8], [[0xdd, 0xd8]; 8]].as_flattened().as_flattened()); // fldz; fstp st(0)
    }
    if subtarget.has_feature("avx512f") {
        for number in 0..16 {
            // vpxord of zmm0 with itself, into zmm16 to zmm31
            code.write_bytes(&[0x62, 0xe1 ^ (number & 8) << 4, 0x7d, 0x48, 0xef, 0xc0 | (number & 7) << 3]);
        }
        (0..8).for_each(|number| code.write_bytes(&[0xc5, 0xfc, 0x47, 0xc0 | number << 3])); // kxorw of k0 with itself
    }
    if subtarget.has_feature("avx") {
        code.write_bytes(VZEROUPPER);
    }
    code
}

/// Returns `None` if no register of `subtarget` holds exactly `size` bytes.
fn encode_single_access_copy(subtarget: &Subtarget, size: u64) -> Option<Code> {
    let (register, register_size) = match size {
        10 if subtarget.has_feature("x87") && !subtarget.has_soft_float_abi => (Reg::X87(0), 16),
        _ if subtarget.avoids_vector_registers => return None,
        16 | 32 | 64 if size <= subtarget.vector_argument_bytes.into() => (get_xmm(0), size as u8),
        _ => return None,
    };
    let mut code = Code::default();
    X86Encoder.encode_load(&mut code, register, register_size, RSI.to_memory_operand(0));
    X86Encoder.encode_store(&mut code, register, register_size, RDI.to_memory_operand(0));
    if size > 16 {
        code.write_bytes(VZEROUPPER);
    }
    Some(code)
}

/// Encodes a `mov` of type `ty` between `register` and `gs:[rdi]`. `byte_opcode` is the opcode of its 8-bit form.
fn encode_segment_access(ty: clif::Type, byte_opcode: u8, register: Reg) -> Code {
    let prefix = match ty {
        types::I16 => 0x66,
        types::I64 => REX_W,
        _ => 0x40,
    };
    Code::from(
        &[GS_PREFIX, prefix, byte_opcode + u8::from(ty != types::I8), register.get_number() << 3 | RDI.get_number()][..],
    )
}

/// Stores the x87 control word at offset 0 of the scratch slot, and MXCSR at offset 4.
fn store_float_controls(builder: &mut Builder) -> Address {
    let mut code = Code::default();
    x87::store_control_word(&mut code, RDI.to_memory_operand(0));
    emit_memory_instruction(&mut code, 0, &[0x0f, 0xae], 3, RDI.to_memory_operand(4)); // stmxcsr
    let scratch = builder.get_scratch_slot();
    let pointer = builder.emit_address(scratch);
    builder.emit_preserving_machine_code(code, &[pointer]);
    scratch
}

/// Extracts the two bits at bit offset `2 * index` of `table`.
fn look_up_rounding_mode(builder: &mut Builder, table: i64, index: clif::Value) -> clif::Value {
    let (table, shift) = (builder.emit_int_constant(types::I32, table), builder.ins().ishl_imm_u(index, 1));
    let shifted = builder.ins().ushr(table, shift);
    builder.ins().band_imm_u(shifted, 3)
}

fn emit_get_rounding(builder: &mut Builder) -> clif::Value {
    let controls = store_float_controls(builder);
    let control_word = builder.emit_load(types::I32, controls);
    let field = builder.ins().ushr_imm_u(control_word, 10);
    let field = builder.ins().band_imm_u(field, 3);
    look_up_rounding_mode(builder, 0b00_10_11_01, field)
}

fn emit_set_rounding(builder: &mut Builder, mode: clif::Value) {
    let field = look_up_rounding_mode(builder, 0b01_10_00_11, mode);
    let controls = store_float_controls(builder);
    for (offset, shift) in [(0, 10), (4, 13)] {
        let old = builder.emit_load(types::I32, controls.add_offset(offset));
        let (preserved_bits, field) =
            (builder.ins().band_imm_s(old, !(3 << shift)), builder.ins().ishl_imm_u(field, shift));
        let new = builder.ins().bor(preserved_bits, field);
        builder.emit_store(new, controls.add_offset(offset));
    }
    let mut code = Code::default();
    x87::load_control_word(&mut code, RDI.to_memory_operand(0));
    emit_memory_instruction(&mut code, 0, &[0x0f, 0xae], 2, RDI.to_memory_operand(4)); // ldmxcsr
    let pointer = builder.emit_address(controls);
    builder.emit_preserving_machine_code(code, &[pointer]);
}

/// Writes `movabs r11, function; movabs r10, nest; jmp r11`.
fn init_trampoline(builder: &mut Builder, trampoline: Address, function: clif::Value, nest: clif::Value) {
    for (offset, ty, opcode) in
        [(0, types::I16, 0xbb49), (10, types::I16, 0xba49), (20, types::I16, 0xff49), (22, types::I8, 0xe3)]
    {
        let opcode = builder.emit_int_constant(ty, opcode);
        builder.emit_store(opcode, trampoline.add_offset(offset));
    }
    builder.emit_store(function, trampoline.add_offset(2));
    builder.emit_store(nest, trampoline.add_offset(12));
}
