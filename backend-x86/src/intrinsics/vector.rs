//! The vector and cryptographic intrinsics.

use llc_backend::clif::condcodes::FloatCC;
use llc_backend::clif::{InstBuilder, types};

use super::IntrinsicLowering::{self, Custom, PerChunk, RawBytes, RawPreserving};
use super::machine::OperandField::{self, GatherAddress, Source, Unused};
use super::machine::{REVERSED_OPERANDS, VEX, VZEROUPPER, W, from_opcode, with_fields, with_prologue_and_epilogue};
use super::portable::*;
use super::{FeatureGroup, Row};

pub const SHIFT_LEFT: IntrinsicLowering = PerChunk(|b, x| emit_shift(b, x, ShiftKind::Left));
pub const SHIFT_RIGHT: IntrinsicLowering = PerChunk(|b, x| emit_shift(b, x, ShiftKind::Right));
pub const SHIFT_ARITHMETIC: IntrinsicLowering = PerChunk(|b, x| emit_shift(b, x, ShiftKind::Arithmetic));

const MASKED_STORE: [OperandField; 3] = [Source(2), Source(1), Source(0)];
const GATHER: [OperandField; 3] = [Source(0), Source(3), GatherAddress];

// Each is `setcc al; movzx eax, al`.
const READ_OVERFLOW: &[u8] = &encode_flag_read(0x90);
const READ_CARRY: &[u8] = &encode_flag_read(0x92);
const READ_ZERO: &[u8] = &encode_flag_read(0x94);
const READ_ABOVE: &[u8] = &encode_flag_read(0x97);
const READ_SIGN: &[u8] = &encode_flag_read(0x98);
/// `mov eax, ecx`
const READ_INDEX: &[u8] = &[0x89, 0xc8];

/// The third operand must be in xmm0: `movaps xmm3, xmm0; movaps xmm0, xmm2; sha256rnds2 xmm3, xmm1; movaps xmm0,
/// xmm3`.
const SHA256_ROUNDS: &[u8] = &[0x0f, 0x28, 0xd8, 0x0f, 0x28, 0xc2, 0x0f, 0x38, 0xcb, 0xd9, 0x0f, 0x28, 0xc3];

const fn encode_flag_read(setcc: u8) -> [u8; 6] {
    [0x0f, setcc, 0xc0, 0x0f, 0xb6, 0xc0]
}

const fn describe_test(opcode: u32, epilogue: &'static [u8]) -> IntrinsicLowering {
    with_prologue_and_epilogue(&[], opcode, [Source(0), Unused, Source(1)], epilogue)
}

/// The string lengths must be in eax and edx.
const fn describe_pcmpestr(opcode: u32, epilogue: &'static [u8]) -> IntrinsicLowering {
    with_prologue_and_epilogue(&[0x89, 0xf8, 0x89, 0xf2], opcode, [Source(0), Unused, Source(2)], epilogue)
}

/// The first operand is also the destination, as in the 213 form of a fused multiply-add.
const fn describe_fma(opcode: u32) -> IntrinsicLowering {
    with_fields(VEX | opcode, [Source(0), Source(1), Source(2)])
}

#[rustfmt::skip]
#[allow(clippy::mistyped_literal_suffixes, reason = "an opcode is written byte by byte")]
pub static GROUPS: &[FeatureGroup] = &[
    FeatureGroup(["sse", "avx"], &[
        Row("sse.rcp.ps avx.rcp.ps.256", "S:S", from_opcode(0x00_0f_53)),
        Row("sse.rsqrt.ps avx.rsqrt.ps.256", "S:S", from_opcode(0x00_0f_52)),
        Row("sse.rcp.ss", "s:s", from_opcode(0xf3_0f_53)),
        Row("sse.rsqrt.ss", "s:s", from_opcode(0xf3_0f_52)),
        Row("sse.sqrt.ss", "s:s", from_opcode(0xf3_0f_51)),
        Row("sse.sqrt.ps avx.sqrt.ps.256", "S:S", PerChunk(|b, x| b.ins().sqrt(x[0]))),
        Row("sse.min.ps avx.min.ps.256", "S:SS", PerChunk(|b, x| emit_min_max(b, x, false))),
        Row("sse.max.ps avx.max.ps.256", "S:SS", PerChunk(|b, x| emit_min_max(b, x, true))),
        Row("sse.min.ss", "s:ss", from_opcode(0xf3_0f_5d)),
        Row("sse.max.ss", "s:ss", from_opcode(0xf3_0f_5f)),
        Row("sse.cmp.ps avx.cmp.ps.256", "S:SSc", from_opcode(0x00_0f_c2)),
        Row("sse.cmp.ss", "s:ssc", from_opcode(0xf3_0f_c2)),
        Row("sse.movmsk.ps avx.movmsk.ps.256", "4:S", Custom(emit_move_mask)),
        Row("sse.storeu.ps avx.storeu.ps.256", ":pS", Custom(store_unaligned)),
        Row("sse.comieq.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::Equal))),
        Row("sse.comineq.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::NotEqual))),
        Row("sse.comilt.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThan))),
        Row("sse.comile.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThanOrEqual))),
        Row("sse.comigt.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThan))),
        Row("sse.comige.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThanOrEqual))),
        Row("sse.ucomieq.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::Equal))),
        Row("sse.ucomineq.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::NotEqual))),
        Row("sse.ucomilt.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThan))),
        Row("sse.ucomile.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThanOrEqual))),
        Row("sse.ucomigt.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThan))),
        Row("sse.ucomige.ss", "4:ss", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThanOrEqual))),
    ]),
    FeatureGroup(["sse2", "avx"], &[
        Row("sse2.sqrt.pd avx.sqrt.pd.256", "F:F", PerChunk(|b, x| b.ins().sqrt(x[0]))),
        Row("sse2.sqrt.sd", "f:f", from_opcode(0xf2_0f_51)),
        Row("sse2.min.pd avx.min.pd.256", "F:FF", PerChunk(|b, x| emit_min_max(b, x, false))),
        Row("sse2.max.pd avx.max.pd.256", "F:FF", PerChunk(|b, x| emit_min_max(b, x, true))),
        Row("sse2.min.sd", "f:ff", from_opcode(0xf2_0f_5d)),
        Row("sse2.max.sd", "f:ff", from_opcode(0xf2_0f_5f)),
        Row("sse2.cmp.pd avx.cmp.pd.256", "F:FFc", from_opcode(0x66_0f_c2)),
        Row("sse2.cmp.sd", "f:ffc", from_opcode(0xf2_0f_c2)),
        Row("sse2.cvtpd2dq avx.cvt.pd2dq.256", "d:F", from_opcode(0xf2_0f_e6)),
        Row("sse2.cvttpd2dq avx.cvtt.pd2dq.256", "d:F", from_opcode(0x66_0f_e6)),
        Row("sse2.cvtpd2ps avx.cvt.pd2.ps.256", "s:F", from_opcode(0x66_0f_5a)),
        Row("sse2.cvtps2dq avx.cvt.ps2dq.256", "D:S", from_opcode(0x66_0f_5b)),
        Row("sse2.cvttps2dq avx.cvtt.ps2dq.256", "D:S", PerChunk(|b, x| b.ins().x86_cvtt2dq(types::I32X4, x[0]))),
        Row("sse2.cvtdq2ps avx.cvtdq2.ps.256", "S:D", PerChunk(|b, x| b.ins().fcvt_from_sint(types::F32X4, x[0]))),
        Row("sse2.cvtdq2pd avx.cvtdq2.pd.256", "F:d", from_opcode(0xf3_0f_e6)),
        Row("sse2.cvtps2pd avx.cvt.ps2.pd.256", "F:s", from_opcode(0x00_0f_5a)),
        Row("sse2.cvtsd2ss", "s:sf", from_opcode(0xf2_0f_5a)),
        Row("sse2.movmsk.pd avx.movmsk.pd.256", "4:F", Custom(emit_move_mask)),
        Row("sse2.storeu.pd avx.storeu.pd.256", ":pF", Custom(store_unaligned)),
        Row("sse2.storeu.dq avx.storeu.dq.256", ":pB", Custom(store_unaligned)),
        Row("sse2.maskmov.dqu", ":bbp", RawPreserving(&[0x66, 0x0f, 0xf7, 0xc1])),
        Row("sse2.comieq.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::Equal))),
        Row("sse2.comineq.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::NotEqual))),
        Row("sse2.comilt.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThan))),
        Row("sse2.comile.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThanOrEqual))),
        Row("sse2.comigt.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThan))),
        Row("sse2.comige.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThanOrEqual))),
        Row("sse2.ucomieq.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::Equal))),
        Row("sse2.ucomineq.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::NotEqual))),
        Row("sse2.ucomilt.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThan))),
        Row("sse2.ucomile.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::LessThanOrEqual))),
        Row("sse2.ucomigt.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThan))),
        Row("sse2.ucomige.sd", "4:ff", PerChunk(|b, x| compare_first_lanes(b, x, FloatCC::GreaterThanOrEqual))),
    ]),
    FeatureGroup(["sse2", "avx2"], &[
        Row("sse2.pmulh.w avx2.pmulh.w", "W:WW", from_opcode(0x66_0f_e5)),
        Row("sse2.pmulhu.w avx2.pmulhu.w", "W:WW", from_opcode(0x66_0f_e4)),
        Row("sse2.pmadd.wd avx2.pmadd.wd", "D:WW", PerChunk(multiply_add_pairs)),
        Row("sse2.psad.bw avx2.psad.bw", "Q:BB", from_opcode(0x66_0f_f6)),
        Row("sse2.pavg.b avx2.pavg.b", "B:BB", PerChunk(|b, x| b.ins().avg_round(x[0], x[1]))),
        Row("sse2.pavg.w avx2.pavg.w", "W:WW", PerChunk(|b, x| b.ins().avg_round(x[0], x[1]))),
        Row("sse2.padds.b avx2.padds.b", "B:BB", PerChunk(|b, x| b.ins().sadd_sat(x[0], x[1]))),
        Row("sse2.padds.w avx2.padds.w", "W:WW", PerChunk(|b, x| b.ins().sadd_sat(x[0], x[1]))),
        Row("sse2.paddus.b avx2.paddus.b", "B:BB", PerChunk(|b, x| b.ins().uadd_sat(x[0], x[1]))),
        Row("sse2.paddus.w avx2.paddus.w", "W:WW", PerChunk(|b, x| b.ins().uadd_sat(x[0], x[1]))),
        Row("sse2.psubs.b avx2.psubs.b", "B:BB", PerChunk(|b, x| b.ins().ssub_sat(x[0], x[1]))),
        Row("sse2.psubs.w avx2.psubs.w", "W:WW", PerChunk(|b, x| b.ins().ssub_sat(x[0], x[1]))),
        Row("sse2.psubus.b avx2.psubus.b", "B:BB", PerChunk(|b, x| b.ins().usub_sat(x[0], x[1]))),
        Row("sse2.psubus.w avx2.psubus.w", "W:WW", PerChunk(|b, x| b.ins().usub_sat(x[0], x[1]))),
        Row("sse2.packsswb.128 avx2.packsswb", "B:WW", PerChunk(|b, x| b.ins().snarrow(x[0], x[1]))),
        Row("sse2.packssdw.128 avx2.packssdw", "W:DD", PerChunk(|b, x| b.ins().snarrow(x[0], x[1]))),
        Row("sse2.packuswb.128 avx2.packuswb", "B:WW", PerChunk(|b, x| b.ins().unarrow(x[0], x[1]))),
        Row("sse2.pmovmskb.128 avx2.pmovmskb", "4:B", Custom(emit_move_mask)),
        Row("sse2.pshuf.d", "d:di", from_opcode(0x66_0f_70)),
        Row("sse2.pshufl.w", "w:wi", from_opcode(0xf2_0f_70)),
        Row("sse2.pshufh.w", "w:wi", from_opcode(0xf3_0f_70)),
        Row("sse2.psll.w avx2.psll.w", "W:Ww", SHIFT_LEFT),
        Row("sse2.pslli.w avx2.pslli.w", "W:W4", SHIFT_LEFT),
        Row("sse2.psll.d avx2.psll.d", "D:Dd", SHIFT_LEFT),
        Row("sse2.pslli.d avx2.pslli.d", "D:D4", SHIFT_LEFT),
        Row("sse2.psll.q avx2.psll.q", "Q:Qq", SHIFT_LEFT),
        Row("sse2.pslli.q avx2.pslli.q", "Q:Q4", SHIFT_LEFT),
        Row("sse2.psrl.w avx2.psrl.w", "W:Ww", SHIFT_RIGHT),
        Row("sse2.psrli.w avx2.psrli.w", "W:W4", SHIFT_RIGHT),
        Row("sse2.psrl.d avx2.psrl.d", "D:Dd", SHIFT_RIGHT),
        Row("sse2.psrli.d avx2.psrli.d", "D:D4", SHIFT_RIGHT),
        Row("sse2.psrl.q avx2.psrl.q", "Q:Qq", SHIFT_RIGHT),
        Row("sse2.psrli.q avx2.psrli.q", "Q:Q4", SHIFT_RIGHT),
        Row("sse2.psra.w avx2.psra.w", "W:Ww", SHIFT_ARITHMETIC),
        Row("sse2.psrai.w avx2.psrai.w", "W:W4", SHIFT_ARITHMETIC),
        Row("sse2.psra.d avx2.psra.d", "D:Dd", SHIFT_ARITHMETIC),
        Row("sse2.psrai.d avx2.psrai.d", "D:D4", SHIFT_ARITHMETIC),
    ]),
    FeatureGroup(["sse3", "avx"], &[
        Row("sse3.addsub.ps avx.addsub.ps.256", "S:SS", from_opcode(0xf2_0f_d0)),
        Row("sse3.addsub.pd avx.addsub.pd.256", "F:FF", from_opcode(0x66_0f_d0)),
        Row("sse3.hadd.ps avx.hadd.ps.256", "S:SS", from_opcode(0xf2_0f_7c)),
        Row("sse3.hadd.pd avx.hadd.pd.256", "F:FF", from_opcode(0x66_0f_7c)),
        Row("sse3.hsub.ps avx.hsub.ps.256", "S:SS", from_opcode(0xf2_0f_7d)),
        Row("sse3.hsub.pd avx.hsub.pd.256", "F:FF", from_opcode(0x66_0f_7d)),
        Row("sse3.ldu.dq avx.ldu.dq.256", "B:p", from_opcode(0xf2_0f_f0)),
    ]),
    FeatureGroup(["ssse3", "avx2"], &[
        Row("ssse3.pshuf.b.128 avx2.pshuf.b", "B:BB", PerChunk(|b, x| b.ins().x86_pshufb(x[0], x[1]))),
        Row("ssse3.phadd.w.128 avx2.phadd.w", "W:WW", PerChunk(|b, x| b.ins().iadd_pairwise(x[0], x[1]))),
        Row("ssse3.phadd.d.128 avx2.phadd.d", "D:DD", PerChunk(|b, x| b.ins().iadd_pairwise(x[0], x[1]))),
        Row("ssse3.phadd.sw.128 avx2.phadd.sw", "W:WW", from_opcode(0x66_38_03)),
        Row("ssse3.phsub.w.128 avx2.phsub.w", "W:WW", from_opcode(0x66_38_05)),
        Row("ssse3.phsub.d.128 avx2.phsub.d", "D:DD", from_opcode(0x66_38_06)),
        Row("ssse3.phsub.sw.128 avx2.phsub.sw", "W:WW", from_opcode(0x66_38_07)),
        Row("ssse3.psign.b.128 avx2.psign.b", "B:BB", from_opcode(0x66_38_08)),
        Row("ssse3.psign.w.128 avx2.psign.w", "W:WW", from_opcode(0x66_38_09)),
        Row("ssse3.psign.d.128 avx2.psign.d", "D:DD", from_opcode(0x66_38_0a)),
        Row("ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw", "W:BB", PerChunk(|b, x| b.ins().x86_pmaddubsw(x[1], x[0]))),
        Row("ssse3.pmul.hr.sw.128 avx2.pmul.hr.sw", "W:WW", PerChunk(|b, x| b.ins().x86_pmulhrsw(x[0], x[1]))),
        Row("ssse3.pabs.b.128 avx2.pabs.b", "B:B", PerChunk(|b, x| b.ins().iabs(x[0]))),
        Row("ssse3.pabs.w.128 avx2.pabs.w", "W:W", PerChunk(|b, x| b.ins().iabs(x[0]))),
        Row("ssse3.pabs.d.128 avx2.pabs.d", "D:D", PerChunk(|b, x| b.ins().iabs(x[0]))),
    ]),
    FeatureGroup(["sse4.1", "avx"], &[
        Row("sse41.round.ps avx.round.ps.256", "S:Sj", from_opcode(0x66_3a_08)),
        Row("sse41.round.pd avx.round.pd.256", "F:Fj", from_opcode(0x66_3a_09)),
        Row("sse41.round.ss", "s:ssj", from_opcode(0x66_3a_0a)),
        Row("sse41.round.sd", "f:ffj", from_opcode(0x66_3a_0b)),
        Row("sse41.insertps", "s:ssi", from_opcode(0x66_3a_21)),
        Row("sse41.dpps avx.dp.ps.256", "S:SSi", from_opcode(0x66_3a_40)),
        Row("sse41.dppd", "f:ffi", from_opcode(0x66_3a_41)),
        Row("sse41.blendvps avx.blendv.ps.256", "S:SSS", PerChunk(emit_variable_blend)),
        Row("sse41.blendvpd avx.blendv.pd.256", "F:FFF", PerChunk(emit_variable_blend)),
        Row("sse41.phminposuw", "w:w", from_opcode(0x66_38_41)),
        Row("sse41.ptestz avx.ptestz.256", "4:QQ", Custom(|b, x| emit_ptest(b, x, false))),
        Row("sse41.ptestc avx.ptestc.256", "4:QQ", Custom(|b, x| emit_ptest(b, x, true))),
        Row("sse41.ptestnzc avx.ptestnzc.256", "4:QQ", describe_test(0x66_38_17, READ_ABOVE)),
    ]),
    FeatureGroup(["sse4.1", "avx2"], &[
        Row("sse41.packusdw avx2.packusdw", "W:DD", PerChunk(|b, x| b.ins().unarrow(x[0], x[1]))),
        Row("sse41.pblendvb avx2.pblendvb", "B:BBB", PerChunk(emit_variable_blend)),
        Row("sse41.mpsadbw avx2.mpsadbw", "W:BBi", from_opcode(0x66_3a_42)),
    ]),
    // LLVM auto-upgrades these legacy intrinsics to generic IR, so they require no CPU feature.
    FeatureGroup(["", ""], &[
        Row("sse2.pmulu.dq avx2.pmulu.dq", "Q:DD", PerChunk(|b, x| multiply_even_lanes(b, x, false))),
        Row("sse41.pmuldq avx2.pmul.dq", "Q:DD", PerChunk(|b, x| multiply_even_lanes(b, x, true))),
        Row("sse4a.movnt.ss", ":ps", Custom(store_first_lane)),
        Row("sse4a.movnt.sd", ":pf", Custom(store_first_lane)),
        Row("sse41.blendps avx.blend.ps.256", "S:SSi", Custom(emit_immediate_blend)),
        Row("sse41.blendpd avx.blend.pd.256", "F:FFi", Custom(emit_immediate_blend)),
        Row("sse41.pblendw avx2.pblendw", "W:WWi", Custom(emit_immediate_blend)),
        Row("avx2.pblendd.128 avx2.pblendd.256", "D:DDi", Custom(emit_immediate_blend)),
        Row("sse41.pmovsxbw", "w:b", PerChunk(|b, x| widen_lanes(b, x[0], 16, true))),
        Row("sse41.pmovsxbd", "d:b", PerChunk(|b, x| widen_lanes(b, x[0], 32, true))),
        Row("sse41.pmovsxwd", "d:w", PerChunk(|b, x| widen_lanes(b, x[0], 32, true))),
        Row("sse41.pmovsxdq", "q:d", PerChunk(|b, x| widen_lanes(b, x[0], 64, true))),
        Row("sse41.pmovzxbw", "w:b", PerChunk(|b, x| widen_lanes(b, x[0], 16, false))),
        Row("sse41.pmovzxbd", "d:b", PerChunk(|b, x| widen_lanes(b, x[0], 32, false))),
        Row("sse41.pmovzxwd", "d:w", PerChunk(|b, x| widen_lanes(b, x[0], 32, false))),
        Row("sse41.pmovzxdq", "q:d", PerChunk(|b, x| widen_lanes(b, x[0], 64, false))),
        Row("- avx.vextractf128.ps.256", "s:Si", Custom(extract_half)),
        Row("- avx.vextractf128.pd.256", "f:Fi", Custom(extract_half)),
        Row("- avx.vextractf128.si.256", "d:Di", Custom(extract_half)),
    ]),
    FeatureGroup(["sse4.2", ""], &[
        Row("sse42.pcmpistrm128", "b:bbi", describe_test(0x66_3a_62, &[])),
        Row("sse42.pcmpistri128", "4:bbi", describe_test(0x66_3a_63, READ_INDEX)),
        Row("sse42.pcmpistria128", "4:bbi", describe_test(0x66_3a_63, READ_ABOVE)),
        Row("sse42.pcmpistric128", "4:bbi", describe_test(0x66_3a_63, READ_CARRY)),
        Row("sse42.pcmpistrio128", "4:bbi", describe_test(0x66_3a_63, READ_OVERFLOW)),
        Row("sse42.pcmpistris128", "4:bbi", describe_test(0x66_3a_63, READ_SIGN)),
        Row("sse42.pcmpistriz128", "4:bbi", describe_test(0x66_3a_63, READ_ZERO)),
        Row("sse42.pcmpestrm128", "b:b4b4i", describe_pcmpestr(0x66_3a_60, &[])),
        Row("sse42.pcmpestri128", "4:b4b4i", describe_pcmpestr(0x66_3a_61, READ_INDEX)),
        Row("sse42.pcmpestria128", "4:b4b4i", describe_pcmpestr(0x66_3a_61, READ_ABOVE)),
        Row("sse42.pcmpestric128", "4:b4b4i", describe_pcmpestr(0x66_3a_61, READ_CARRY)),
        Row("sse42.pcmpestrio128", "4:b4b4i", describe_pcmpestr(0x66_3a_61, READ_OVERFLOW)),
        Row("sse42.pcmpestris128", "4:b4b4i", describe_pcmpestr(0x66_3a_61, READ_SIGN)),
        Row("sse42.pcmpestriz128", "4:b4b4i", describe_pcmpestr(0x66_3a_61, READ_ZERO)),
    ]),
    FeatureGroup(["sse4a", ""], &[
        Row("sse4a.extrq", "q:qb", from_opcode(0x66_0f_79)),
        Row("sse4a.extrqi", "q:qii", from_opcode(0x66_0f_78)),
        Row("sse4a.insertq", "q:qq", from_opcode(0xf2_0f_79)),
        Row("sse4a.insertqi", "q:qqii", from_opcode(0xf2_0f_78)),
    ]),
    FeatureGroup(["avx", "avx"], &[
        Row("avx.vpermilvar.ps avx.vpermilvar.ps.256", "S:SD", from_opcode(VEX | 0x66_38_0c)),
        Row("avx.vpermilvar.pd avx.vpermilvar.pd.256", "F:FQ", from_opcode(VEX | 0x66_38_0d)),
        Row("avx.vtestz.ps avx.vtestz.ps.256", "4:SS", describe_test(VEX | 0x66_38_0e, READ_ZERO)),
        Row("avx.vtestc.ps avx.vtestc.ps.256", "4:SS", describe_test(VEX | 0x66_38_0e, READ_CARRY)),
        Row("avx.vtestnzc.ps avx.vtestnzc.ps.256", "4:SS", describe_test(VEX | 0x66_38_0e, READ_ABOVE)),
        Row("avx.vtestz.pd avx.vtestz.pd.256", "4:FF", describe_test(VEX | 0x66_38_0f, READ_ZERO)),
        Row("avx.vtestc.pd avx.vtestc.pd.256", "4:FF", describe_test(VEX | 0x66_38_0f, READ_CARRY)),
        Row("avx.vtestnzc.pd avx.vtestnzc.pd.256", "4:FF", describe_test(VEX | 0x66_38_0f, READ_ABOVE)),
        Row("avx.maskload.ps avx.maskload.ps.256", "S:pD", with_fields(VEX | 0x66_38_2c, REVERSED_OPERANDS)),
        Row("avx.maskload.pd avx.maskload.pd.256", "F:pQ", with_fields(VEX | 0x66_38_2d, REVERSED_OPERANDS)),
        Row("avx.maskstore.ps avx.maskstore.ps.256", ":pDS", with_fields(VEX | 0x66_38_2e, MASKED_STORE)),
        Row("avx.maskstore.pd avx.maskstore.pd.256", ":pQF", with_fields(VEX | 0x66_38_2f, MASKED_STORE)),
        Row("avx.vzeroupper", ":", RawPreserving(&VZEROUPPER)),
        Row("avx.vzeroall", ":", RawBytes(&[0xc5, 0xfc, 0x77])),
    ]),
    FeatureGroup(["avx2", "avx2"], &[
        Row("- avx2.permd", "D:DD", with_fields(0x66_38_36, REVERSED_OPERANDS)),
        Row("- avx2.permps", "S:SD", with_fields(0x66_38_16, REVERSED_OPERANDS)),
        Row("avx2.maskload.d avx2.maskload.d.256", "D:pD", with_fields(VEX | 0x66_38_8c, REVERSED_OPERANDS)),
        Row("avx2.maskload.q avx2.maskload.q.256", "Q:pQ", with_fields(VEX | W | 0x66_38_8c, REVERSED_OPERANDS)),
        Row("avx2.maskstore.d avx2.maskstore.d.256", ":pDD", with_fields(VEX | 0x66_38_8e, MASKED_STORE)),
        Row("avx2.maskstore.q avx2.maskstore.q.256", ":pQQ", with_fields(VEX | W | 0x66_38_8e, MASKED_STORE)),
        Row("avx2.psllv.d avx2.psllv.d.256", "D:DD", from_opcode(VEX | 0x66_38_47)),
        Row("avx2.psllv.q avx2.psllv.q.256", "Q:QQ", from_opcode(VEX | W | 0x66_38_47)),
        Row("avx2.psrlv.d avx2.psrlv.d.256", "D:DD", from_opcode(VEX | 0x66_38_45)),
        Row("avx2.psrlv.q avx2.psrlv.q.256", "Q:QQ", from_opcode(VEX | W | 0x66_38_45)),
        Row("avx2.psrav.d avx2.psrav.d.256", "D:DD", from_opcode(VEX | 0x66_38_46)),
        Row("avx2.gather.d.d avx2.gather.d.d.256", "D:DpDDz", with_fields(VEX | 0x66_38_90, GATHER)),
        Row("avx2.gather.d.q avx2.gather.d.q.256", "Q:QpdQz", with_fields(VEX | W | 0x66_38_90, GATHER)),
        Row("avx2.gather.q.d avx2.gather.q.d.256", "d:dpQdz", with_fields(VEX | 0x66_38_91, GATHER)),
        Row("avx2.gather.q.q avx2.gather.q.q.256", "Q:QpQQz", with_fields(VEX | W | 0x66_38_91, GATHER)),
        Row("avx2.gather.d.ps avx2.gather.d.ps.256", "S:SpDSz", with_fields(VEX | 0x66_38_92, GATHER)),
        Row("avx2.gather.d.pd avx2.gather.d.pd.256", "F:FpdFz", with_fields(VEX | W | 0x66_38_92, GATHER)),
        Row("avx2.gather.q.ps avx2.gather.q.ps.256", "s:spQsz", with_fields(VEX | 0x66_38_93, GATHER)),
        Row("avx2.gather.q.pd avx2.gather.q.pd.256", "F:FpQFz", with_fields(VEX | W | 0x66_38_93, GATHER)),
    ]),
    FeatureGroup(["fma", "fma"], &[
        Row("fma.vfmaddsub.ps fma.vfmaddsub.ps.256", "S:SSS", describe_fma(0x66_38_a6)),
        Row("fma.vfmaddsub.pd fma.vfmaddsub.pd.256", "F:FFF", describe_fma(W | 0x66_38_a6)),
        Row("fma.vfmsubadd.ps fma.vfmsubadd.ps.256", "S:SSS", describe_fma(0x66_38_a7)),
        Row("fma.vfmsubadd.pd fma.vfmsubadd.pd.256", "F:FFF", describe_fma(W | 0x66_38_a7)),
        Row("fma.vfmadd.ps fma.vfmadd.ps.256", "S:SSS", describe_fma(0x66_38_a8)),
        Row("fma.vfmadd.pd fma.vfmadd.pd.256", "F:FFF", describe_fma(W | 0x66_38_a8)),
        Row("fma.vfmsub.ps fma.vfmsub.ps.256", "S:SSS", describe_fma(0x66_38_aa)),
        Row("fma.vfmsub.pd fma.vfmsub.pd.256", "F:FFF", describe_fma(W | 0x66_38_aa)),
        Row("fma.vfnmadd.ps fma.vfnmadd.ps.256", "S:SSS", describe_fma(0x66_38_ac)),
        Row("fma.vfnmadd.pd fma.vfnmadd.pd.256", "F:FFF", describe_fma(W | 0x66_38_ac)),
        Row("fma.vfnmsub.ps fma.vfnmsub.ps.256", "S:SSS", describe_fma(0x66_38_ae)),
        Row("fma.vfnmsub.pd fma.vfnmsub.pd.256", "F:FFF", describe_fma(W | 0x66_38_ae)),
        Row("fma.vfmadd.ss", "s:sss", describe_fma(0x66_38_a9)),
        Row("fma.vfmadd.sd", "f:fff", describe_fma(W | 0x66_38_a9)),
    ]),
    // Before LLVM 22 every operand was a vector of `i32`.
    FeatureGroup(["avxvnni", "avxvnni"], &[
        Row("avx512.vpdpbusd.128 avx512.vpdpbusd.256", "D:DBB", describe_fma(0x66_38_50)),
        Row("avx512.vpdpbusd.128 avx512.vpdpbusd.256", "D:DDD", describe_fma(0x66_38_50)),
        Row("avx512.vpdpbusds.128 avx512.vpdpbusds.256", "D:DBB", describe_fma(0x66_38_51)),
        Row("avx512.vpdpbusds.128 avx512.vpdpbusds.256", "D:DDD", describe_fma(0x66_38_51)),
        Row("avx512.vpdpwssd.128 avx512.vpdpwssd.256", "D:DWW", describe_fma(0x66_38_52)),
        Row("avx512.vpdpwssd.128 avx512.vpdpwssd.256", "D:DDD", describe_fma(0x66_38_52)),
        Row("avx512.vpdpwssds.128 avx512.vpdpwssds.256", "D:DWW", describe_fma(0x66_38_53)),
        Row("avx512.vpdpwssds.128 avx512.vpdpwssds.256", "D:DDD", describe_fma(0x66_38_53)),
    ]),
    FeatureGroup(["avxifma", "avxifma"], &[
        Row("avx512.vpmadd52l.uq.128 avx512.vpmadd52l.uq.256", "Q:QQQ", describe_fma(W | 0x66_38_b4)),
        Row("avx512.vpmadd52h.uq.128 avx512.vpmadd52h.uq.256", "Q:QQQ", describe_fma(W | 0x66_38_b5)),
    ]),
    FeatureGroup(["f16c", "f16c"], &[
        Row("vcvtph2ps.128 vcvtph2ps.256", "S:w", from_opcode(VEX | 0x66_38_13)),
        Row("vcvtps2ph.128 vcvtps2ph.256", "w:Sj", with_fields(VEX | 0x66_3a_1d, [Source(0), Unused, OperandField::Result])),
    ]),
    FeatureGroup(["aes", "vaes"], &[
        Row("aesni.aesenc aesni.aesenc.256", "Q:QQ", from_opcode(0x66_38_dc)),
        Row("aesni.aesenclast aesni.aesenclast.256", "Q:QQ", from_opcode(0x66_38_dd)),
        Row("aesni.aesdec aesni.aesdec.256", "Q:QQ", from_opcode(0x66_38_de)),
        Row("aesni.aesdeclast aesni.aesdeclast.256", "Q:QQ", from_opcode(0x66_38_df)),
        Row("aesni.aesimc", "q:q", from_opcode(0x66_38_db)),
        Row("aesni.aeskeygenassist", "q:qi", from_opcode(0x66_3a_df)),
    ]),
    FeatureGroup(["pclmul", "vpclmulqdq"], &[
        Row("pclmulqdq pclmulqdq.256", "Q:QQi", from_opcode(0x66_3a_44)),
    ]),
    FeatureGroup(["gfni", "gfni avx"], &[
        Row("vgf2p8mulb.128 vgf2p8mulb.256", "B:BB", from_opcode(0x66_38_cf)),
        Row("vgf2p8affineqb.128 vgf2p8affineqb.256", "B:BBi", from_opcode(W | 0x66_3a_ce)),
        Row("vgf2p8affineinvqb.128 vgf2p8affineinvqb.256", "B:BBi", from_opcode(W | 0x66_3a_cf)),
    ]),
    FeatureGroup(["sha", ""], &[
        Row("sha1rnds4", "d:ddi", from_opcode(0x00_3a_cc)),
        Row("sha1nexte", "d:dd", from_opcode(0x00_38_c8)),
        Row("sha1msg1", "d:dd", from_opcode(0x00_38_c9)),
        Row("sha1msg2", "d:dd", from_opcode(0x00_38_ca)),
        Row("sha256msg1", "d:dd", from_opcode(0x00_38_cc)),
        Row("sha256msg2", "d:dd", from_opcode(0x00_38_cd)),
        Row("sha256rnds2", "d:ddd", RawBytes(SHA256_ROUNDS)),
    ]),
];
