//! Integer intrinsics, and intrinsics that access processor state.

use llc_backend::Builder;
use llc_backend::call_info::Operand;
use llc_backend::clif::types;
use llc_backend::repr::Parts;

use super::IntrinsicLowering::{self, Custom, RawBytes, RawPreserving};
use super::machine::OperandField::{self, Source, Unused};
use super::machine::{REVERSED_OPERANDS, VEX, W, from_opcode, with_fields, with_prologue_and_epilogue};
use super::portable::emit_carry_arithmetic;
use super::{FeatureGroup, Row};
use crate::encode::REX_W;

const ADD_WITH_CARRY: IntrinsicLowering = Custom(|b, x| emit_carry_arithmetic(b, x, false));
const SUBTRACT_WITH_BORROW: IntrinsicLowering = Custom(|b, x| emit_carry_arithmetic(b, x, true));

/// `prologue` starts with `mov eax, edi`.
const fn describe_crc32(prologue: &'static [u8], opcode: u32) -> IntrinsicLowering {
    with_prologue_and_epilogue(prologue, opcode, [OperandField::Result, Unused, Source(1)], &[])
}

/// Returns `edx:eax` as one 64-bit integer.
macro_rules! with_edx_eax_result {
    ($($byte:literal),* $(; $($after:literal),*)?) => {
        RawBytes(&[$($byte,)* REX_W, 0xc1, 0xe2, 0x20, REX_W, 0x09, 0xd0, $($($after),*)?])
    };
}

/// Returns the carry flag as a second result.
macro_rules! with_carry_result {
    ($($byte:expr),*) => { RawBytes(&[0x31, 0xd2, $($byte,)* 0x0f, 0x92, 0xc2]) };
}

/// Passes the second and third operands in `edx:eax`.
macro_rules! with_edx_eax_operands {
    ($($byte:expr),*) => { RawBytes(&[0x89, 0xd0, 0x89, 0xf2, $($byte),*]) };
}

#[rustfmt::skip]
pub static GROUPS: &[FeatureGroup] = &[
    FeatureGroup(["", ""], &[
        Row("addcarry.32 addcarry.64", "1n:1nn", ADD_WITH_CARRY),
        Row("subborrow.32 subborrow.64", "1n:1nn", SUBTRACT_WITH_BORROW),
        Row("addcarry.u32 addcarry.u64 addcarryx.u32 addcarryx.u64", "1:1nnp", ADD_WITH_CARRY),
        Row("subborrow.u32 subborrow.u64", "1:1nnp", SUBTRACT_WITH_BORROW),
        Row("atomic.add.cc.i8 atomic.add.cc.i16 atomic.add.cc.i32 atomic.add.cc.i64", "1:pnk", Custom(emit_locked_operation::<0x00>)),
        Row("atomic.or.cc.i8 atomic.or.cc.i16 atomic.or.cc.i32 atomic.or.cc.i64", "1:pnk", Custom(emit_locked_operation::<0x08>)),
        Row("atomic.and.cc.i8 atomic.and.cc.i16 atomic.and.cc.i32 atomic.and.cc.i64", "1:pnk", Custom(emit_locked_operation::<0x20>)),
        Row("atomic.sub.cc.i8 atomic.sub.cc.i16 atomic.sub.cc.i32 atomic.sub.cc.i64", "1:pnk", Custom(emit_locked_operation::<0x28>)),
        Row("atomic.xor.cc.i8 atomic.xor.cc.i16 atomic.xor.cc.i32 atomic.xor.cc.i64", "1:pnk", Custom(emit_locked_operation::<0x30>)),
        Row("sse2.pause", ":", RawPreserving(&[0xf3, 0x90])),
        Row("sse.sfence", ":", RawPreserving(&[0x0f, 0xae, 0xf8])),
        Row("sse2.lfence", ":", RawPreserving(&[0x0f, 0xae, 0xe8])),
        Row("sse2.mfence", ":", RawPreserving(&[0x0f, 0xae, 0xf0])),
        Row("sse2.clflush", ":p", RawPreserving(&[0x0f, 0xae, 0x3f])),
        Row("int", ":i", RawPreserving(&[0xcd])),
        Row("wbinvd", ":", RawPreserving(&[0x0f, 0x09])),
        Row("flags.read.u64", "8:", RawBytes(&[0x9c, 0x58])),
        Row("flags.write.u64", ":8", RawPreserving(&[0x57, 0x9d])),
        Row("rdtsc", "8:", with_edx_eax_result!(0x0f, 0x31)),
        Row("rdtscp", "84:", with_edx_eax_result!(0x0f, 0x01, 0xf9; 0x89, 0xca)),
        Row("rdtscp", "8:p", with_edx_eax_result!(0x0f, 0x01, 0xf9; 0x89, 0x0f)),
        Row("rdpmc", "8:4", with_edx_eax_result!(0x89, 0xf9, 0x0f, 0x33)),
        // Requires no feature, because CPU feature detection itself executes it.
        Row("xgetbv", "8:4", with_edx_eax_result!(0x89, 0xf9, 0x0f, 0x01, 0xd0)),
        Row("fxsave", ":p", RawPreserving(&[0x0f, 0xae, 0x07])),
        Row("fxsave64", ":p", RawPreserving(&[REX_W, 0x0f, 0xae, 0x07])),
        Row("fxrstor", ":p", RawBytes(&[0x0f, 0xae, 0x0f])),
        Row("fxrstor64", ":p", RawBytes(&[REX_W, 0x0f, 0xae, 0x0f])),
    ]),
    FeatureGroup(["mmx", "mmx"], &[
        Row("mmx.emms", ":", RawPreserving(&[0x0f, 0x77])),
    ]),
    FeatureGroup(["sse", "sse"], &[
        Row("sse.ldmxcsr", ":p", RawPreserving(&[0x0f, 0xae, 0x17])),
        Row("sse.stmxcsr", ":p", RawPreserving(&[0x0f, 0xae, 0x1f])),
        Row("sse.cvtss2si sse.cvtss2si64", "n:s", from_opcode(0xf3_0f_2d)),
        Row("sse.cvttss2si sse.cvttss2si64", "n:s", from_opcode(0xf3_0f_2c)),
        Row("sse.cvtsi2ss", "s:s4", from_opcode(0xf3_0f_2a)),
        Row("sse.cvtsi642ss", "s:s8", from_opcode(W | 0xf3_0f_2a)),
    ]),
    FeatureGroup(["sse2", "sse2"], &[
        Row("sse2.cvtsd2si sse2.cvtsd2si64", "n:f", from_opcode(0xf2_0f_2d)),
        Row("sse2.cvttsd2si sse2.cvttsd2si64", "n:f", from_opcode(0xf2_0f_2c)),
        Row("sse2.cvtsi2sd", "f:f4", from_opcode(0xf2_0f_2a)),
        Row("sse2.cvtsi642sd", "f:f8", from_opcode(W | 0xf2_0f_2a)),
    ]),
    FeatureGroup(["crc32|sse4.2", "crc32|sse4.2"], &[
        // The empty REX prefix selects sil as the source.
        Row("sse42.crc32.32.8", "4:41", RawBytes(&[0x89, 0xf8, 0xf2, 0x40, 0x0f, 0x38, 0xf0, 0xc6])),
        Row("sse42.crc32.32.16", "4:42", describe_crc32(&[0x89, 0xf8, 0x66], 0xf2_38_f1)),
        Row("sse42.crc32.32.32 sse42.crc32.64.64", "n:nn", describe_crc32(&[0x89, 0xf8], 0xf2_38_f1)),
    ]),
    FeatureGroup(["bmi", "bmi"], &[Row("bmi.bextr.32 bmi.bextr.64", "n:nn", with_fields(VEX | 0x00_38_f7, REVERSED_OPERANDS))]),
    FeatureGroup(["bmi2", "bmi2"], &[
        Row("bmi.bzhi.32 bmi.bzhi.64", "n:nn", with_fields(VEX | 0x00_38_f5, REVERSED_OPERANDS)),
        Row("bmi.pdep.32 bmi.pdep.64", "n:nn", from_opcode(VEX | 0xf2_38_f5)),
        Row("bmi.pext.32 bmi.pext.64", "n:nn", from_opcode(VEX | 0xf3_38_f5)),
    ]),
    FeatureGroup(["rdrnd", ""], &[
        Row("rdrand.16", "24:", with_carry_result!(0x66, 0x0f, 0xc7, 0xf0)),
        Row("rdrand.32", "44:", with_carry_result!(0x0f, 0xc7, 0xf0)),
        Row("rdrand.64", "84:", with_carry_result!(REX_W, 0x0f, 0xc7, 0xf0)),
    ]),
    FeatureGroup(["rdseed", ""], &[
        Row("rdseed.16", "24:", with_carry_result!(0x66, 0x0f, 0xc7, 0xf8)),
        Row("rdseed.32", "44:", with_carry_result!(0x0f, 0xc7, 0xf8)),
        Row("rdseed.64", "84:", with_carry_result!(REX_W, 0x0f, 0xc7, 0xf8)),
    ]),
    FeatureGroup(["xsave", ""], &[
        Row("xsave", ":p44", with_edx_eax_operands!(0x0f, 0xae, 0x27)),
        Row("xsave64", ":p44", with_edx_eax_operands!(REX_W, 0x0f, 0xae, 0x27)),
        Row("xrstor", ":p44", with_edx_eax_operands!(0x0f, 0xae, 0x2f)),
        Row("xrstor64", ":p44", with_edx_eax_operands!(REX_W, 0x0f, 0xae, 0x2f)),
        Row("xsetbv", ":444", with_edx_eax_operands!(0x89, 0xf9, 0x0f, 0x01, 0xd1)),
    ]),
    FeatureGroup(["fsgsbase", ""], &[
        Row("rdfsbase.64", "8:", RawBytes(&[0xf3, REX_W, 0x0f, 0xae, 0xc0])),
        Row("rdgsbase.64", "8:", RawBytes(&[0xf3, REX_W, 0x0f, 0xae, 0xc8])),
        Row("wrfsbase.64", ":8", RawPreserving(&[0xf3, REX_W, 0x0f, 0xae, 0xd7])),
        Row("wrgsbase.64", ":8", RawPreserving(&[0xf3, REX_W, 0x0f, 0xae, 0xdf])),
    ]),
    FeatureGroup(["rtm", ""], &[
        Row("xbegin", "4:", RawBytes(&[0xb8, 0xff, 0xff, 0xff, 0xff, 0xc7, 0xf8, 0, 0, 0, 0])),
        Row("xend", ":", RawPreserving(&[0x0f, 0x01, 0xd5])),
        Row("xabort", ":i", RawPreserving(&[0xc6, 0xf8])),
        Row("xtest", "4:", RawBytes(&[0x31, 0xc0, 0x0f, 0x01, 0xd6, 0x0f, 0x95, 0xc0])),
    ]),
    FeatureGroup(["clflushopt", ""], &[Row("clflushopt", ":p", RawPreserving(&[0x66, 0x0f, 0xae, 0x3f]))]),
    FeatureGroup(["clwb", ""], &[Row("clwb", ":p", RawPreserving(&[0x66, 0x0f, 0xae, 0x37]))]),
    FeatureGroup(["rdpid", ""], &[Row("rdpid", "4:", RawBytes(&[0xf3, 0x0f, 0xc7, 0xf8]))]),
    FeatureGroup(["rdpru", ""], &[Row("rdpru", "8:4", with_edx_eax_result!(0x89, 0xf9, 0x0f, 0x01, 0xfd))]),
    FeatureGroup(["serialize", ""], &[Row("serialize", ":", RawPreserving(&[0x0f, 0x01, 0xe8]))]),
];

/// Emits `lock op [rdi], rsi; setcc al`. `OPCODE` is the opcode of the 8-bit form.
fn emit_locked_operation<const OPCODE: u8>(builder: &mut Builder, operands: &[Operand]) -> Parts {
    let [address, value] = [0, 1].map(|index| operands[index].parts[0]);
    let ty = builder.get_value_type(value);
    let prefix = if ty == types::I16 { 0x66 } else { 0x40 | u8::from(ty == types::I64) << 3 };
    let condition = operands[2].get_immediate() as u8;
    let code = [0xf0, prefix, OPCODE + u8::from(ty != types::I8), 0x37, 0x0f, 0x90 | condition, 0xc0];
    builder.emit_machine_code(&code[..], &[address, value], &[types::I8])
}
