//! The calling conventions.

use llc_backend::abi::{AbiKind, CallingConventionInfo, RegisterPools};
use llc_backend::{Reg, RegSet, make_register_range};
use llc_ir::{Convention, ParamFlags};

use crate::registers::*;

const XMM0_TO_XMM3: &[Reg] = &make_register_range::<4>(get_xmm(0));
const FLOAT_RESULTS: &[Reg] = &[get_xmm(0), get_xmm(1), Reg::X87(0), Reg::X87(1)];
const FAST_RESULTS: &[Reg] = &[get_xmm(0), get_xmm(1), get_xmm(2), Reg::X87(0), Reg::X87(1)];
const SWIFT_RESULTS: &[Reg] = &[get_xmm(0), get_xmm(1), get_xmm(2), get_xmm(3), Reg::X87(0), Reg::X87(1)];
const X87_RESULTS: &[Reg] = &[Reg::X87(0), Reg::X87(1)];

const NEST: (ParamFlags, Reg) = (ParamFlags::NEST, R10);
const SWIFT_SELF: (ParamFlags, Reg) = (ParamFlags::SWIFT_SELF, R13);
const SWIFT_ERROR: (ParamFlags, Reg) = (ParamFlags::SWIFT_ERROR, R12);
const SWIFT_ASYNC: (ParamFlags, Reg) = (ParamFlags::SWIFT_ASYNC, R14);

const C: CallingConventionInfo = CallingConventionInfo {
    abi_kind: AbiKind::SystemV,
    arguments: RegisterPools::new(INT_ARGUMENTS, VECTOR_ARGUMENTS),
    results: RegisterPools {
        int: &[RAX, RDX, RCX],
        narrow_int: &[RAX, RDX, RCX],
        half: &make_register_range::<3>(get_xmm(0)),
        float: FLOAT_RESULTS,
        double: FLOAT_RESULTS,
        quad: &[get_xmm(0), get_xmm(1)],
        vector: XMM0_TO_XMM3,
        x87: X87_RESULTS,
    },
    special_registers: &[NEST, SWIFT_SELF, SWIFT_ERROR, SWIFT_ASYNC],
    returns_struct_address: true,
    has_stack_arguments: true,
    callee_pops: None,
    passes_vector_count: true,
    extra_callee_saved: RegSet::EMPTY,
    clobbers_callee_saves: false,
    clobbers_frame_pointer: false,
    is_interrupt: false,
};

const FAST: CallingConventionInfo =
    CallingConventionInfo { results: RegisterPools { float: FAST_RESULTS, double: FAST_RESULTS, ..C.results }, ..C };
const TAIL: CallingConventionInfo = CallingConventionInfo { callee_pops: Some(8), ..FAST };

const SWIFT: CallingConventionInfo = CallingConventionInfo {
    results: RegisterPools {
        int: &[RAX, RDX, RCX, R8],
        narrow_int: &[RAX, RDX, RCX, R8],
        float: SWIFT_RESULTS,
        double: SWIFT_RESULTS,
        quad: XMM0_TO_XMM3,
        ..C.results
    },
    special_registers: &[NEST, SWIFT_SELF, SWIFT_ERROR, SWIFT_ASYNC, (ParamFlags::STRUCT_RET, RAX)],
    returns_struct_address: false,
    ..C
};

const SWIFT_TAIL: CallingConventionInfo =
    CallingConventionInfo { callee_pops: Some(8), clobbers_callee_saves: true, ..SWIFT };

const WIN64: CallingConventionInfo = CallingConventionInfo {
    abi_kind: AbiKind::Win64,
    arguments: RegisterPools::new(&[RCX, RDX, R8, R9], XMM0_TO_XMM3),
    passes_vector_count: false,
    extra_callee_saved: RegSet::from_slice(&[RSI, RDI]).with_vectors(6, 15),
    ..C
};

const NO_CALLEE_SAVES: CallingConventionInfo = CallingConventionInfo {
    special_registers: &[],
    passes_vector_count: false,
    clobbers_callee_saves: true,
    clobbers_frame_pointer: true,
    ..C
};

const GHC: CallingConventionInfo = CallingConventionInfo {
    arguments: RegisterPools::new(
        &[R13, RBP, R12, RBX, R14, RSI, RDI, R8, R9, R15],
        &make_register_range::<6>(get_xmm(1)),
    ),
    has_stack_arguments: false,
    ..NO_CALLEE_SAVES
};

const HIPE: CallingConventionInfo = CallingConventionInfo {
    arguments: RegisterPools::new(&[R15, RBP, RSI, RDX, RCX, R8], &[]),
    results: RegisterPools::new(&[R15, RBP, RAX, RDX], &[]),
    ..NO_CALLEE_SAVES
};

/// llc also passes arguments in r11 and rax, which are reserved here for out-of-line stubs.
const PRESERVE_NONE: CallingConventionInfo = CallingConventionInfo {
    arguments: RegisterPools { int: &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9], ..C.arguments },
    special_registers: &[],
    has_stack_arguments: false,
    clobbers_callee_saves: true,
    ..C
};

const WEBKIT: CallingConventionInfo = CallingConventionInfo {
    abi_kind: AbiKind::WebKit,
    arguments: RegisterPools::new(&[RAX], &[]),
    results: RegisterPools::new(&[RAX], &[]),
    special_registers: &[],
    passes_vector_count: false,
    ..C
};

const fn with_preserved_registers(also_preserved: RegSet) -> CallingConventionInfo {
    CallingConventionInfo {
        extra_callee_saved: also_preserved,
        returns_struct_address: !also_preserved.contains(RAX),
        ..C
    }
}

const PRESERVE_MOST_REGISTERS: RegSet = RegSet::from_slice(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10]);
const PRESERVE_MOST: CallingConventionInfo = with_preserved_registers(PRESERVE_MOST_REGISTERS);
const PRESERVE_ALL: CallingConventionInfo = with_preserved_registers(PRESERVE_MOST_REGISTERS.with_vectors(0, 15));
pub const ALL_CALLER_SAVED: RegSet =
    RegSet::from_slice(&[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11]).with_vectors(0, 15);
const ANY_REG: CallingConventionInfo = with_preserved_registers(ALL_CALLER_SAVED);
const INTERRUPT: CallingConventionInfo = CallingConventionInfo { is_interrupt: true, callee_pops: Some(8), ..ANY_REG };
const COLD: CallingConventionInfo =
    with_preserved_registers(RegSet::from_slice(&[RCX, RDX, RSI, RDI, R8, R9, R10, R11]).with_vectors(0, 15));
const CXX_FAST_TLS: CallingConventionInfo =
    with_preserved_registers(RegSet::from_slice(&[RCX, RDX, RSI, R8, R9, R10, R11]));

pub fn get_convention_info(convention: Convention) -> Option<&'static CallingConventionInfo> {
    Some(match convention {
        Convention::C | Convention::X86_64_SYSV | Convention::SPIR_FUNCTION => &C,
        // These differ only in 32-bit mode.
        Convention::X86_STDCALL | Convention::X86_FASTCALL | Convention::X86_THISCALL => &C,
        Convention::FAST => &FAST,
        Convention::COLD => &COLD,
        Convention::GHC => &GHC,
        Convention::HIPE => &HIPE,
        Convention::WEBKIT_JS => &WEBKIT,
        Convention::X86_INTERRUPT => &INTERRUPT,
        Convention::ANY_REG => &ANY_REG,
        Convention::PRESERVE_MOST => &PRESERVE_MOST,
        Convention::PRESERVE_ALL => &PRESERVE_ALL,
        Convention::PRESERVE_NONE => &PRESERVE_NONE,
        Convention::SWIFT => &SWIFT,
        Convention::CXX_FAST_TLS => &CXX_FAST_TLS,
        Convention::TAIL => &TAIL,
        Convention::SWIFT_TAIL => &SWIFT_TAIL,
        Convention::WIN64 => &WIN64,
        _ => return None,
    })
}
