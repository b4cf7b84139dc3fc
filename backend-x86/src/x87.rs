//! `x86_fp80` arithmetic. Cranelift does not use the x87 stack, so each operation is a stub with memory operands.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::Parts;
use llc_backend::{Builder, Code, Encoder, MemoryOperand, Reg, X87Operation};
use llc_ir::{BinaryOp, FloatPredicate, Type};

use crate::encode::X86Encoder;
use crate::encode::emit_memory_instruction;
use crate::registers::RDI;

/// Offsets in the scratch slot, whose address the stub receives in rdi. The operands come first, 16 bytes each.
const RESULT_OFFSET: u64 = 32;
const CONTROL_WORDS_OFFSET: i32 = 48;

const ST0: Reg = Reg::X87(0);
const FP80_SIZE: u8 = 16;

pub fn emit_operation(builder: &mut Builder, operation: X87Operation, operands: &[clif::Value]) -> Parts {
    if !builder.subtarget.has_feature("x87") || builder.subtarget.has_soft_float_abi {
        builder
            .report_unsupported("`x86_fp80` arithmetic needs the x87 registers, which `-x87` and `+soft-float` forbid");
    }
    let scratch = builder.get_scratch_slot();
    for (offset, &operand) in (0..).step_by(8).zip(operands) {
        builder.emit_store(operand, scratch.add_offset(offset));
    }
    let pointer = builder.emit_address(scratch);
    builder.emit_preserving_machine_code(build_stub(operation), &[pointer]);
    let result = scratch.add_offset(RESULT_OFFSET);
    let has_sse = builder.subtarget.soft_float_feature.is_none();
    match operation {
        X87Operation::To(Type::FLOAT) => {
            Parts::from([builder.emit_load(if has_sse { types::F32 } else { types::I32 }, result)])
        }
        X87Operation::To(Type::DOUBLE) if has_sse => Parts::from([builder.emit_load(types::F64, result)]),
        X87Operation::To(_) | X87Operation::RoundToLong => Parts::from([builder.emit_load(types::I64, result)]),
        X87Operation::Compare => {
            let mut predicate_bits = builder.emit_int_constant(types::I8, FloatPredicate::GREATER.bits().into());
            for (offset, bit) in (0..).zip([FloatPredicate::LESS, FloatPredicate::EQUAL, FloatPredicate::UNORDERED]) {
                let (flag, bit) = (
                    builder.emit_load(types::I8, result.add_offset(offset)),
                    builder.emit_int_constant(types::I8, bit.bits().into()),
                );
                predicate_bits = builder.ins().select(flag, bit, predicate_bits);
            }
            Parts::from([predicate_bits])
        }
        X87Operation::Binary(_) | X87Operation::Sqrt | X87Operation::From(_) => {
            let (significand, exponent) =
                (builder.emit_load(types::I64, result), builder.emit_load(types::I16, result.add_offset(8)));
            Parts::from(&[significand, builder.ins().uextend(types::I64, exponent)])
        }
    }
}

fn build_stub(operation: X87Operation) -> Code {
    let mut stub = Code::default();
    let (code, first, second, result) =
        (&mut stub, RDI.to_memory_operand(0), RDI.to_memory_operand(16), RDI.to_memory_operand(RESULT_OFFSET as i32));
    match operation {
        X87Operation::From(Type::FLOAT) => X86Encoder.encode_load(code, ST0, 4, first),
        X87Operation::From(Type::DOUBLE) => X86Encoder.encode_load(code, ST0, 8, first),
        X87Operation::From(_) => emit_memory_instruction(code, 0, &[0xdf], 5, first), // fild
        X87Operation::Compare => X86Encoder.encode_load(code, ST0, FP80_SIZE, second),
        _ => X86Encoder.encode_load(code, ST0, FP80_SIZE, first),
    }
    match operation {
        X87Operation::Binary(op) => {
            X86Encoder.encode_load(code, ST0, FP80_SIZE, second);
            let pop_form_modrm = match op {
                BinaryOp::FAdd => 0xc1,
                BinaryOp::FMul => 0xc9,
                BinaryOp::FSub => 0xe9,
                _ => 0xf9,
            };
            code.write_bytes(&[0xde, pop_form_modrm]);
            X86Encoder.encode_store(code, ST0, FP80_SIZE, result);
        }
        X87Operation::Sqrt => {
            code.write_bytes(&[0xd9, 0xfa]);
            X86Encoder.encode_store(code, ST0, FP80_SIZE, result);
        }
        X87Operation::Compare => {
            X86Encoder.encode_load(code, ST0, FP80_SIZE, first);
            code.write_bytes(&[0xdf, 0xe9, 0xdd, 0xd8]); // fucomip; fstp st(0)
            for (offset, setcc_opcode) in (0..).zip([0x92, 0x94, 0x9a]) {
                emit_memory_instruction(code, 0, &[0x0f, setcc_opcode], 0, result.add_offset(offset));
            }
        }
        X87Operation::From(_) => X86Encoder.encode_store(code, ST0, FP80_SIZE, result),
        X87Operation::To(Type::FLOAT) => X86Encoder.encode_store(code, ST0, 4, result),
        X87Operation::To(Type::DOUBLE) => X86Encoder.encode_store(code, ST0, 8, result),
        X87Operation::RoundToLong => store_long(code, result),
        X87Operation::To(_) => {
            let (saved, truncating) =
                (RDI.to_memory_operand(CONTROL_WORDS_OFFSET), RDI.to_memory_operand(CONTROL_WORDS_OFFSET + 2));
            store_control_word(code, saved);
            store_control_word(code, truncating);
            emit_memory_instruction(code, 0, &[0x80], 1, truncating.add_offset(1)); // or
            code.write_bytes(&[0x0c]);
            load_control_word(code, truncating);
            store_long(code, result);
            load_control_word(code, saved);
        }
    }
    stub
}

fn store_long(code: &mut Code, destination: MemoryOperand) {
    emit_memory_instruction(code, 0, &[0xdf], 7, destination); // fistp
}

pub fn store_control_word(code: &mut Code, destination: MemoryOperand) {
    emit_memory_instruction(code, 0, &[0xd9], 7, destination);
}

pub fn load_control_word(code: &mut Code, source: MemoryOperand) {
    emit_memory_instruction(code, 0, &[0xd9], 5, source);
}
