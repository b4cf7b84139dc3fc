//! The C library functions that are known by name, and their properties.

use crate::{Body, Global, Module, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryFunction {
    /// The `setjmp` family. Hand-written IR often omits `returns_twice` from these functions. `swapcontext` is a member
    /// because, as with `getcontext`, the context that it saves may be resumed more than once.
    ReturnsTwice,
    /// The `printf` family, which hand-written IR may declare with the fixed parameter types of one call.
    Printf,
    MemCpy,
    MemMove,
    MemSet,
    MemCmp,
    BCmp,
    /// A function that only reads through its pointer arguments, and returns an integer.
    StringQuery,
    /// `malloc`, `calloc` or `operator new`.
    Allocate,
    FAbs(Type),
    Sqrt(Type),
}

impl LibraryFunction {
    #[inline]
    pub fn from_name(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"setjmp" | b"_setjmp" | b"sigsetjmp" | b"__sigsetjmp" => Self::ReturnsTwice,
            b"savectx" | b"vfork" | b"getcontext" | b"swapcontext" => Self::ReturnsTwice,
            b"printf" | b"fprintf" | b"dprintf" | b"sprintf" | b"snprintf" | b"asprintf" => Self::Printf,
            b"memcpy" => Self::MemCpy,
            b"memmove" => Self::MemMove,
            b"memset" => Self::MemSet,
            b"memcmp" => Self::MemCmp,
            b"bcmp" => Self::BCmp,
            b"strlen" | b"strnlen" | b"strcmp" | b"strncmp" | b"strspn" | b"strcspn" => Self::StringQuery,
            b"malloc" | b"calloc" | b"_Znwm" | b"_Znam" => Self::Allocate,
            b"fabs" => Self::FAbs(Type::DOUBLE),
            b"fabsf" => Self::FAbs(Type::FLOAT),
            b"sqrt" => Self::Sqrt(Type::DOUBLE),
            b"sqrtf" => Self::Sqrt(Type::FLOAT),
            _ => return None,
        })
    }

    /// Returns `None` if `global` is a definition, whose semantics may differ from those of the library function.
    #[inline]
    pub fn from_declaration(global: &Global) -> Option<Self> {
        if global.is_definition { None } else { Self::from_name(&global.name) }
    }

    /// Identifies the direct callee of `call` by its name, even if `module` defines it.
    #[inline]
    pub fn from_callee_name(module: &Module, body: &Body, call: Value) -> Option<Self> {
        Self::from_name(&module.globals[body.get_direct_callee(call)?].name)
    }
}

impl Module {
    /// Whether generated code may call `memcpy`, `memmove` and `memset` where the input does not. A module that defines
    /// `_start` may not link libc, and one that defines `memcpy` may give it non-standard semantics.
    pub fn can_call_libc(&self) -> bool {
        use LibraryFunction::{MemCpy, MemMove, MemSet};
        !self.globals.values().filter(|global| global.is_definition).any(|global| {
            &*global.name == b"_start"
                || matches!(LibraryFunction::from_name(&global.name), Some(MemCpy | MemMove | MemSet))
        })
    }
}
