//! Keyword tables shared by the text and bitcode readers, looked up by name or by bitcode code.

use llc_ir::{CastOp, CodeModel, FloatPredicate, IntPredicate, RmwOp};

pub fn parse_float_predicate(keyword: &[u8]) -> Option<FloatPredicate> {
    const PREDICATE_NAMES: [&str; 16] = [
        "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
        "true",
    ];
    FloatPredicate::from_bits(PREDICATE_NAMES.iter().position(|name| name.as_bytes() == keyword)? as u8)
}

/// Indexed by bitcode code.
pub const CODE_MODELS: [(&str, CodeModel); 5] = [
    ("tiny", CodeModel::Tiny),
    ("small", CodeModel::Small),
    ("kernel", CodeModel::Kernel),
    ("medium", CodeModel::Medium),
    ("large", CodeModel::Large),
];

/// Indexed by bitcode code. The last entry is `ptrtoaddr`.
#[rustfmt::skip]
pub const CAST_OPS: [CastOp; 14] = {
    use CastOp::*;
    [
        Trunc, ZExt, SExt, FPToUI, FPToSI, UIToFP, SIToFP, FPTrunc, FPExt, PtrToInt, IntToPtr, BitCast, AddrSpaceCast,
        PtrToInt,
    ]
};

/// Indexed by bitcode code.
pub const RMW_OPS: [(&str, RmwOp); 23] = {
    use RmwOp::*;
    [
        ("xchg", Xchg),
        ("add", Add),
        ("sub", Sub),
        ("and", And),
        ("nand", Nand),
        ("or", Or),
        ("xor", Xor),
        ("max", Max),
        ("min", Min),
        ("umax", UMax),
        ("umin", UMin),
        ("fadd", FAdd),
        ("fsub", FSub),
        ("fmax", FMax),
        ("fmin", FMin),
        ("uinc_wrap", UIncWrap),
        ("udec_wrap", UDecWrap),
        ("usub_cond", USubCond),
        ("usub_sat", USubSat),
        ("fmaximum", FMaximum),
        ("fminimum", FMinimum),
        ("fmaximumnum", FMaximumNum),
        ("fminimumnum", FMinimumNum),
    ]
};

pub fn parse_int_predicate(keyword: &[u8]) -> Option<IntPredicate> {
    use IntPredicate::*;
    Some(match keyword {
        b"eq" => Eq,
        b"ne" => Ne,
        b"ugt" => Ugt,
        b"uge" => Uge,
        b"ult" => Ult,
        b"ule" => Ule,
        b"sgt" => Sgt,
        b"sge" => Sge,
        b"slt" => Slt,
        b"sle" => Sle,
        _ => return None,
    })
}
