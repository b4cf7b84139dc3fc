//! The target-independent intrinsics that reach code generation.
//!
//! Operands follow LLVM 23 unless noted; readers upgrade older forms. Readers also eliminate the intrinsics that need
//! no lowering: hints are discarded, `expect` and the annotations are replaced with their operand, `constrained`
//! intrinsics become ordinary operations with [`crate::NodeFlags::STRICT`], and lane permutations become shuffles.

macro_rules! define_intrinsics {
    ($($(#[$group:meta])* $predicate:ident { $($(#[$doc:meta])* $variant:ident $name:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($($(#[$doc])* $variant,)*)*
        }

        impl Intrinsic {
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The name without `llvm.` and without type suffixes.
            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)*)*
                }
            }

            $($(#[$group])*
            pub fn $predicate(self) -> bool {
                matches!(self, $(Self::$variant)|*)
            })*
        }
    };
}

define_intrinsics! {
    /// Whether the result depends only on the operands and the intrinsic has no side effects.
    is_pure {
        Abs "abs", SMax "smax", SMin "smin", UMax "umax", UMin "umin", SCmp "scmp", UCmp "ucmp",
        BitReverse "bitreverse", BSwap "bswap", CtPop "ctpop", Ctlz "ctlz", Cttz "cttz", FShl "fshl", FShr "fshr",
        ClMul "clmul", PDep "pdep", PExt "pext", PtrMask "ptrmask",
        SAddOverflow "sadd.with.overflow", UAddOverflow "uadd.with.overflow", SSubOverflow "ssub.with.overflow",
        USubOverflow "usub.with.overflow", SMulOverflow "smul.with.overflow", UMulOverflow "umul.with.overflow",
        SAddSat "sadd.sat", UAddSat "uadd.sat", SSubSat "ssub.sat", USubSat "usub.sat", SShlSat "sshl.sat",
        UShlSat "ushl.sat", SMulFix "smul.fix", UMulFix "umul.fix", SMulFixSat "smul.fix.sat",
        UMulFixSat "umul.fix.sat",
        FAbs "fabs", CopySign "copysign", Sqrt "sqrt", Fma "fma", FMulAdd "fmuladd", Canonicalize "canonicalize",
        MinNum "minnum", MaxNum "maxnum", Minimum "minimum", Maximum "maximum", MinimumNum "minimumnum",
        MaximumNum "maximumnum", Floor "floor", Ceil "ceil", Trunc "trunc", Rint "rint", NearbyInt "nearbyint",
        Round "round", RoundEven "roundeven", LRound "lround", LLRound "llround", LRint "lrint", LLRint "llrint",
        Sin "sin", Cos "cos", Tan "tan", ASin "asin", ACos "acos", ATan "atan", ATan2 "atan2", SinH "sinh",
        CosH "cosh", TanH "tanh", SinCos "sincos", Pow "pow", PowI "powi", Exp "exp", Exp2 "exp2", Exp10 "exp10",
        Log "log", Log2 "log2", Log10 "log10", LdExp "ldexp", FrExp "frexp", ModF "modf", IsFPClass "is.fpclass",
        FPToSISat "fptosi.sat", FPToUISat "fptoui.sat",
        ReduceAdd "vector.reduce.add", ReduceMul "vector.reduce.mul", ReduceAnd "vector.reduce.and",
        ReduceOr "vector.reduce.or", ReduceXor "vector.reduce.xor", ReduceSMax "vector.reduce.smax",
        ReduceSMin "vector.reduce.smin", ReduceUMax "vector.reduce.umax", ReduceUMin "vector.reduce.umin",
        ReduceFAdd "vector.reduce.fadd", ReduceFMul "vector.reduce.fmul", ReduceFMax "vector.reduce.fmax",
        ReduceFMin "vector.reduce.fmin", ReduceFMaximum "vector.reduce.fmaximum",
        ReduceFMinimum "vector.reduce.fminimum", ActiveLaneMask "get.active.lane.mask",
        CttzElements "experimental.cttz.elts", VectorCompress "experimental.vector.compress",
        ExtractLastActive "experimental.vector.extract.last.active",
        IsConstant "is.constant",
        /// `[pointer, min]`
        ObjectSize "objectsize",
        EhTypeIdFor "eh.typeid.for",
    }
    /// Whether the intrinsic has no side effects, but may depend on its execution context or on memory, or be undefined
    /// for some operands.
    is_read_only {
        SDivFix "sdiv.fix", UDivFix "udiv.fix", SDivFixSat "sdiv.fix.sat", UDivFixSat "udiv.fix.sat",
        ThreadLocalAddress "threadlocal.address", ThreadPointer "thread.pointer", LoadRelative "load.relative",
        MaskedLoad "masked.load", MaskedGather "masked.gather", MaskedExpandLoad "masked.expandload",
        ReturnAddress "returnaddress", FrameAddress "frameaddress", AddressOfReturnAddress "addressofreturnaddress",
        SpOnEntry "sponentry", StackAddress "stackaddress", EhDwarfCfa "eh.dwarf.cfa", StackSave "stacksave",
        DynamicAreaOffset "get.dynamic.area.offset", StackGuard "stackguard", AdjustTrampoline "adjust.trampoline",
        GetRounding "get.rounding", GcResult "experimental.gc.result", GcRelocate "experimental.gc.relocate",
    }
    /// Whether the intrinsic has side effects, and must be preserved even if its result is unused.
    has_side_effects {
        /// `[destination, source, length, volatile]`
        MemCpy "memcpy", MemCpyInline "memcpy.inline", MemMove "memmove",
        /// `[destination, byte, length, volatile]`
        MemSet "memset", MemSetInline "memset.inline", MemSetPattern "experimental.memset.pattern",
        MemCpyAtomic "memcpy.element.unordered.atomic", MemMoveAtomic "memmove.element.unordered.atomic",
        MemSetAtomic "memset.element.unordered.atomic",
        MaskedStore "masked.store", MaskedScatter "masked.scatter", MaskedCompressStore "masked.compressstore",
        /// `[pointer]`
        LifetimeStart "lifetime.start", LifetimeEnd "lifetime.end",
        Prefetch "prefetch", ClearCache "clear_cache", VaStart "va_start", VaCopy "va_copy",
        StackRestore "stackrestore", StackProtector "stackprotector", Trap "trap", DebugTrap "debugtrap",
        UbsanTrap "ubsantrap", ReadCycleCounter "readcyclecounter", ReadSteadyCounter "readsteadycounter",
        ReadRegister "read_register", ReadVolatileRegister "read_volatile_register", WriteRegister "write_register",
        SetRounding "set.rounding", InitTrampoline "init.trampoline", SjLjSetJmp "eh.sjlj.setjmp",
        SjLjLongJmp "eh.sjlj.longjmp", EhUnwindInit "eh.unwind.init", EhReturn "eh.return", GcRoot "gcroot",
        GcRead "gcread", GcWrite "gcwrite", CondLoop "cond.loop",
        /// These three intrinsics are represented as calls: see [`crate::Callee::Intrinsic`].
        Statepoint "experimental.gc.statepoint", StackMap "experimental.stackmap",
        PatchPoint "experimental.patchpoint",
    }
    /// Whether the intrinsic is valid only in a `presplitcoroutine` function. Splitting removes it before optimisation.
    is_coroutine {
        CoroId "coro.id", CoroIdRetcon "coro.id.retcon", CoroIdRetconOnce "coro.id.retcon.once", CoroBegin "coro.begin",
        CoroFrame "coro.frame", CoroSize "coro.size", CoroAlign "coro.align", CoroSave "coro.save",
        CoroSuspend "coro.suspend", CoroSuspendRetcon "coro.suspend.retcon", CoroEnd "coro.end",
        CoroEndResults "coro.end.results", CoroIsInRamp "coro.is_in_ramp", CoroAllocaAlloc "coro.alloca.alloc",
        CoroAllocaGet "coro.alloca.get", CoroAllocaFree "coro.alloca.free",
        /// Represented as a call.
        CoroAwaitSuspendHandle "coro.await.suspend.handle",
    }
}
