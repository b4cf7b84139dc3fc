//! Calling conventions, and the attributes that affect code generation. Readers discard attributes that are only hints.

use std::sync::Arc;

use bitflags::bitflags;

use crate::{Align, Type};

/// A calling convention, identified by its LLVM id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Convention(pub u32);

macro_rules! define_conventions {
    ($($constant:ident = $number:literal $keyword:literal,)*) => {
        impl Convention {
            $(pub const $constant: Self = Self($number);)*

            /// Every convention that has a keyword.
            pub const KEYWORDS: &[(&str, Self)] = &[$(($keyword, Self::$constant)),*];
        }
    };
}

define_conventions! {
    C = 0 "ccc",
    FAST = 8 "fastcc",
    COLD = 9 "coldcc",
    GHC = 10 "ghccc",
    WEBKIT_JS = 12 "webkit_jscc",
    ANY_REG = 13 "anyregcc",
    PRESERVE_MOST = 14 "preserve_mostcc",
    PRESERVE_ALL = 15 "preserve_allcc",
    SWIFT = 16 "swiftcc",
    CXX_FAST_TLS = 17 "cxx_fast_tlscc",
    TAIL = 18 "tailcc",
    SWIFT_TAIL = 20 "swifttailcc",
    PRESERVE_NONE = 21 "preserve_nonecc",
    X86_64_SYSV = 78 "x86_64_sysvcc",
    WIN64 = 79 "win64cc",
    CF_GUARD_CHECK = 19 "cfguard_checkcc",
    X86_STDCALL = 64 "x86_stdcallcc",
    X86_FASTCALL = 65 "x86_fastcallcc",
    ARM_APCS = 66 "arm_apcscc",
    ARM_AAPCS = 67 "arm_aapcscc",
    ARM_AAPCS_VFP = 68 "arm_aapcs_vfpcc",
    X86_THISCALL = 70 "x86_thiscallcc",
    PTX_KERNEL = 71 "ptx_kernel",
    PTX_DEVICE = 72 "ptx_device",
    SPIR_FUNCTION = 75 "spir_func",
    SPIR_KERNEL = 76 "spir_kernel",
    INTEL_OCL = 77 "intel_ocl_bicc",
    X86_VECTORCALL = 80 "x86_vectorcallcc",
    HHVM = 81 "hhvmcc",
    HHVM_C = 82 "hhvm_ccc",
    X86_INTERRUPT = 83 "x86_intrcc",
    AMDGPU_KERNEL = 91 "amdgpu_kernel",
    X86_REGCALL = 92 "x86_regcallcc",
    AARCH64_VECTOR = 97 "aarch64_vector_pcs",
    AARCH64_SVE_VECTOR = 98 "aarch64_sve_vector_pcs",
    GRAAL = 107 "graalcc",
}

impl Convention {
    pub const HIPE: Self = Self(11);
}

impl std::fmt::Display for Convention {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match Self::KEYWORDS.iter().find(|entry| entry.1 == *self) {
            Some((keyword, _)) => out.write_str(keyword),
            None => write!(out, "cc {}", self.0),
        }
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ParamFlags: u16 {
        const ZERO_EXT = 1;
        const SIGN_EXT = 1 << 1;
        const IN_REG = 1 << 2;
        const BY_VAL = 1 << 3;
        const STRUCT_RET = 1 << 4;
        const NEST = 1 << 5;
        const SWIFT_SELF = 1 << 6;
        const SWIFT_ERROR = 1 << 7;
        const SWIFT_ASYNC = 1 << 8;
        const IN_ALLOCA = 1 << 9;
        const PREALLOCATED = 1 << 10;
        const NO_ALIAS = 1 << 11;
        const RETURNED = 1 << 12;
    }
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParamAttributes {
    pub flags: ParamFlags,
    pub align: Option<Align>,
    /// `alignstack`.
    pub stack_align: Option<Align>,
    /// The type in `byval`, `sret` or `elementtype`.
    pub pointee: Option<Type>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FunctionFlags: u64 {
        const ALWAYS_INLINE = 1;
        const INLINE_HINT = 1 << 1;
        const NO_INLINE = 1 << 2;
        const OPT_NONE = 1 << 3;
        /// `optsize` or `minsize`.
        const OPT_SIZE = 1 << 4;
        const COLD = 1 << 5;
        const HOT = 1 << 6;
        const NAKED = 1 << 7;
        const NO_RETURN = 1 << 8;
        const NO_UNWIND = 1 << 9;
        const WILL_RETURN = 1 << 10;
        const RETURNS_TWICE = 1 << 11;
        /// `readnone`, `readonly`, or a `memory(...)` that allows no write.
        const NO_WRITE = 1 << 12;
        /// `readnone`, `writeonly`, or a `memory(...)` that allows no read.
        const NO_READ = 1 << 13;
        const NO_BUILTIN = 1 << 14;
        const NON_LAZY_BIND = 1 << 15;
        const NO_RED_ZONE = 1 << 16;
        const NO_IMPLICIT_FLOAT = 1 << 17;
        const STRICT_FP = 1 << 18;
        const UNWIND_TABLE = 1 << 19;
        const SSP = 1 << 20;
        const SSP_STRONG = 1 << 21;
        const SSP_REQ = 1 << 22;
        const SAFE_STACK = 1 << 23;
        const SHADOW_CALL_STACK = 1 << 24;
        const SPECULATIVE_LOAD_HARDENING = 1 << 25;
        const NO_CF_CHECK = 1 << 26;
        const RETURN_THUNK_EXTERN = 1 << 27;
        const SANITIZE_MEMTAG = 1 << 28;
        const SANITIZE_ADDRESS = 1 << 56;
        const SANITIZE_HWADDRESS = 1 << 57;
        const SANITIZE_MEMORY = 1 << 58;
        const SANITIZE_THREAD = 1 << 59;
        const SANITIZE_TYPE = 1 << 60;
        const SANITIZE_NUMERICAL_STABILITY = 1 << 61;
        const SANITIZE_REALTIME = 1 << 62;
        const PRESPLIT_COROUTINE = 1 << 29;
        const NULL_POINTER_IS_VALID = 1 << 30;
        /// `"no_callee_saved_registers"`, which is also a call-site attribute.
        const NO_CALLEE_SAVED_REGISTERS = 1 << 31;
        /// `argmemonly`, or a `memory(...)` that allows access only through pointer arguments.
        const ARGUMENT_MEMORY_ONLY = 1 << 32;
        /// `vscale_range` with a minimum above 1.
        const WIDE_VSCALE = 1 << 40;
    }
}

/// The string attributes of a function as key-value pairs, sorted by key. Shared by all functions of an attribute
/// group.
pub type StringAttributes = Arc<[(Box<str>, Box<str>)]>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FunctionAttributes {
    pub flags: FunctionFlags,
    /// `alignstack`.
    pub stack_align: Option<Align>,
    pub strings: StringAttributes,
}

impl FunctionAttributes {
    /// Returns the value of the attribute `"key"="value"`, or an empty string if `key` has no value.
    pub fn get_string(&self, key: &str) -> Option<&str> {
        self.strings.iter().find(|entry| &*entry.0 == key).map(|entry| &*entry.1)
    }
}
