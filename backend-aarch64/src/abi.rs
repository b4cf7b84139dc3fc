//! The calling conventions.

use llc_backend::abi::{AbiKind, CallingConventionInfo, RegisterPools};
use llc_backend::{RegSet, make_register_range};
use llc_ir::{Convention, ParamFlags};

use crate::registers::*;

const C: CallingConventionInfo = CallingConventionInfo {
    abi_kind: AbiKind::Aapcs,
    arguments: RegisterPools::new(INT_ARGUMENTS, VECTOR_ARGUMENTS),
    results: RegisterPools::new(INT_ARGUMENTS, VECTOR_ARGUMENTS),
    special_registers: &[
        (ParamFlags::STRUCT_RET, x(8)),
        (ParamFlags::NEST, x(15)),
        (ParamFlags::SWIFT_SELF, x(20)),
        (ParamFlags::SWIFT_ERROR, x(21)),
        (ParamFlags::SWIFT_ASYNC, x(22)),
    ],
    returns_struct_address: false,
    has_stack_arguments: true,
    callee_pops: None,
    passes_vector_count: false,
    extra_callee_saved: RegSet::EMPTY,
    clobbers_callee_saves: false,
    clobbers_frame_pointer: false,
    is_interrupt: false,
};

const TAIL: CallingConventionInfo = CallingConventionInfo { callee_pops: Some(0), ..C };
const SWIFT_TAIL: CallingConventionInfo = CallingConventionInfo { clobbers_callee_saves: true, ..TAIL };

const GHC: CallingConventionInfo = CallingConventionInfo {
    arguments: RegisterPools {
        float: &make_register_range::<4>(v(8)),
        double: &make_register_range::<4>(v(12)),
        ..RegisterPools::new(&make_register_range::<10>(x(19)), &[v(4), v(5)])
    },
    special_registers: &[],
    has_stack_arguments: false,
    clobbers_callee_saves: true,
    ..C
};

/// llc also uses x9 to x15, in an order that differs between releases.
const PRESERVE_NONE: CallingConventionInfo = CallingConventionInfo {
    arguments: RegisterPools {
        int: &[
            x(20),
            x(21),
            x(22),
            x(23),
            x(24),
            x(25),
            x(26),
            x(27),
            x(28),
            x(0),
            x(1),
            x(2),
            x(3),
            x(4),
            x(5),
            x(6),
            x(7),
        ],
        ..C.arguments
    },
    special_registers: &[],
    has_stack_arguments: false,
    clobbers_callee_saves: true,
    ..C
};

const WEBKIT: CallingConventionInfo = CallingConventionInfo {
    abi_kind: AbiKind::WebKit,
    arguments: RegisterPools::new(&[x(0)], &[]),
    special_registers: &[],
    ..C
};

const fn with_callee_saved(extra_callee_saved: RegSet) -> CallingConventionInfo {
    CallingConventionInfo { extra_callee_saved, ..C }
}

const PRESERVE_MOST_REGISTERS: RegSet = RegSet::from_slice(&make_register_range::<7>(x(9)));
const PRESERVE_MOST: CallingConventionInfo = with_callee_saved(PRESERVE_MOST_REGISTERS);
const PRESERVE_ALL: CallingConventionInfo = with_callee_saved(PRESERVE_MOST_REGISTERS.with_vectors(8, 31));
const VECTOR_PCS: CallingConventionInfo = with_callee_saved(RegSet::EMPTY.with_vectors(8, 23));
const WIN64: CallingConventionInfo = with_callee_saved(RegSet::from_slice(&[x(18)]));

pub fn get_calling_convention(convention: Convention) -> Option<&'static CallingConventionInfo> {
    Some(match convention {
        Convention::C | Convention::FAST | Convention::COLD | Convention::SWIFT | Convention::CXX_FAST_TLS => &C,
        Convention::AARCH64_VECTOR => &VECTOR_PCS,
        Convention::GHC => &GHC,
        Convention::WEBKIT_JS => &WEBKIT,
        Convention::PRESERVE_MOST => &PRESERVE_MOST,
        Convention::PRESERVE_ALL => &PRESERVE_ALL,
        Convention::PRESERVE_NONE => &PRESERVE_NONE,
        Convention::TAIL => &TAIL,
        Convention::SWIFT_TAIL => &SWIFT_TAIL,
        Convention::WIN64 => &WIN64,
        _ => return None,
    })
}
