//! Maps LLVM attribute names to function and parameter flags.

use llc_ir::{FunctionAttributes, FunctionFlags, ParamAttributes, ParamFlags, StringAttributes};

/// All attribute names, ordered by bitcode attribute code, starting at 1.
pub const ATTRIBUTE_NAMES: &str = "align alwaysinline byval inlinehint inreg minsize naked nest noalias nobuiltin nocapture \
    noduplicate noimplicitfloat noinline nonlazybind noredzone noreturn nounwind optsize readnone readonly returned \
    returns_twice signext alignstack ssp sspreq sspstrong sret sanitize_address sanitize_thread sanitize_memory \
    uwtable zeroext builtin cold optnone inalloca nonnull jumptable dereferenceable dereferenceable_or_null \
    convergent safestack argmemonly swiftself swifterror norecurse inaccessiblememonly \
    inaccessiblemem_or_argmemonly allocsize writeonly speculatable strictfp sanitize_hwaddress nocf_check \
    optforfuzzing shadowcallstack speculative_load_hardening immarg willreturn nofree nosync sanitize_memtag \
    preallocated nomerge null_pointer_is_valid noundef byref mustprogress nocallback hot noprofile vscale_range \
    swiftasync nosanitize_coverage elementtype disable_sanitizer_instrumentation nosanitize_bounds allocalign \
    allocptr allockind presplitcoroutine fn_ret_thunk_extern skipprofile memory nofpclass optdebug writable \
    coro_only_destroy_when_complete dead_on_unwind range sanitize_numerical_stability initializes hybrid_patchable \
    sanitize_realtime sanitize_realtime_blocking coro_elide_safe noext nodivergencesource sanitize_type captures \
    dead_on_return sanitize_alloc_token nocreateundeforpoison denormal_fpenv nooutline flatten noipa";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    /// A function attribute. The flags are empty for an ignored optimisation hint.
    OnFunction(FunctionFlags),
    OnValue(ParamFlags),
    /// Sets these flags on a function; is ignored on a parameter or return value.
    OnEither(FunctionFlags),
    /// A pointer attribute that specifies the pointee type.
    Typed(ParamFlags),
    Align,
    StackAlign,
    Memory,
    VScaleRange,
}

#[inline]
pub fn parse_attribute_name(name: &[u8]) -> Option<Attribute> {
    use Attribute::*;
    use {FunctionFlags as F, ParamFlags as P};
    Some(match name {
        b"align" => Align,
        b"alignstack" => StackAlign,
        b"memory" => Memory,
        b"vscale_range" => VScaleRange,
        b"zeroext" => OnValue(P::ZERO_EXT),
        b"signext" => OnValue(P::SIGN_EXT),
        b"inreg" => OnValue(P::IN_REG),
        b"nest" => OnValue(P::NEST),
        b"swiftself" => OnValue(P::SWIFT_SELF),
        b"swifterror" => OnValue(P::SWIFT_ERROR),
        b"swiftasync" => OnValue(P::SWIFT_ASYNC),
        b"returned" => OnValue(P::RETURNED),
        b"noalias" => OnValue(P::NO_ALIAS),
        b"allocalign"
        | b"allocptr"
        | b"byref"
        | b"captures"
        | b"dead_on_return"
        | b"dead_on_unwind"
        | b"dereferenceable"
        | b"dereferenceable_or_null"
        | b"immarg"
        | b"initializes"
        | b"nocapture"
        | b"noext"
        | b"nofpclass"
        | b"nonnull"
        | b"noundef"
        | b"range"
        | b"writable" => OnValue(P::empty()),
        b"byval" => Typed(P::BY_VAL),
        b"sret" => Typed(P::STRUCT_RET),
        b"inalloca" => Typed(P::IN_ALLOCA),
        b"preallocated" => Typed(P::PREALLOCATED),
        b"elementtype" => Typed(P::empty()),
        b"readnone" => OnEither(F::NO_READ | F::NO_WRITE),
        b"readonly" => OnEither(F::NO_WRITE),
        b"writeonly" => OnEither(F::NO_READ),
        b"nofree" => OnEither(F::empty()),
        b"argmemonly" => OnFunction(F::ARGUMENT_MEMORY_ONLY),
        b"alwaysinline" => OnFunction(F::ALWAYS_INLINE),
        b"inlinehint" => OnFunction(F::INLINE_HINT),
        b"noinline" | b"noipa" => OnFunction(F::NO_INLINE),
        b"optnone" => OnFunction(F::OPT_NONE),
        b"optsize" | b"minsize" => OnFunction(F::OPT_SIZE),
        b"cold" => OnFunction(F::COLD),
        b"hot" => OnFunction(F::HOT),
        b"naked" => OnFunction(F::NAKED),
        b"noreturn" => OnFunction(F::NO_RETURN),
        b"nounwind" => OnFunction(F::NO_UNWIND),
        b"willreturn" => OnFunction(F::WILL_RETURN),
        b"returns_twice" => OnFunction(F::RETURNS_TWICE),
        b"nobuiltin" => OnFunction(F::NO_BUILTIN),
        b"nonlazybind" => OnFunction(F::NON_LAZY_BIND),
        b"noredzone" => OnFunction(F::NO_RED_ZONE),
        b"noimplicitfloat" => OnFunction(F::NO_IMPLICIT_FLOAT),
        b"strictfp" => OnFunction(F::STRICT_FP),
        b"uwtable" => OnFunction(F::UNWIND_TABLE),
        b"ssp" => OnFunction(F::SSP),
        b"sspstrong" => OnFunction(F::SSP_STRONG),
        b"sspreq" => OnFunction(F::SSP_REQ),
        b"safestack" => OnFunction(F::SAFE_STACK),
        b"shadowcallstack" => OnFunction(F::SHADOW_CALL_STACK),
        b"speculative_load_hardening" => OnFunction(F::SPECULATIVE_LOAD_HARDENING),
        b"nocf_check" => OnFunction(F::NO_CF_CHECK),
        b"fn_ret_thunk_extern" => OnFunction(F::RETURN_THUNK_EXTERN),
        b"sanitize_address" => OnFunction(F::SANITIZE_ADDRESS),
        b"sanitize_hwaddress" => OnFunction(F::SANITIZE_HWADDRESS),
        b"sanitize_memory" => OnFunction(F::SANITIZE_MEMORY),
        b"sanitize_thread" => OnFunction(F::SANITIZE_THREAD),
        b"sanitize_type" => OnFunction(F::SANITIZE_TYPE),
        b"sanitize_numerical_stability" => OnFunction(F::SANITIZE_NUMERICAL_STABILITY),
        b"sanitize_realtime" => OnFunction(F::SANITIZE_REALTIME),
        b"sanitize_memtag" => OnFunction(F::SANITIZE_MEMTAG),
        b"presplitcoroutine" => OnFunction(F::PRESPLIT_COROUTINE),
        b"null_pointer_is_valid" => OnFunction(F::NULL_POINTER_IS_VALID),
        b"allockind"
        | b"allocsize"
        | b"builtin"
        | b"convergent"
        | b"coro_elide_safe"
        | b"coro_only_destroy_when_complete"
        | b"denormal_fpenv"
        | b"disable_sanitizer_instrumentation"
        | b"flatten"
        | b"hybrid_patchable"
        | b"inaccessiblemem_or_argmemonly"
        | b"inaccessiblememonly"
        | b"jumptable"
        | b"mustprogress"
        | b"nocallback"
        | b"nocreateundeforpoison"
        | b"nodivergencesource"
        | b"noduplicate"
        | b"nomerge"
        | b"nooutline"
        | b"noprofile"
        | b"norecurse"
        | b"nosanitize_bounds"
        | b"nosanitize_coverage"
        | b"nosync"
        | b"optdebug"
        | b"optforfuzzing"
        | b"sanitize_alloc_token"
        | b"sanitize_realtime_blocking"
        | b"skipprofile"
        | b"speculatable" => OnFunction(F::empty()),
        _ => return None,
    })
}

/// The attributes of one function, call, value or attribute group.
#[derive(Clone, Default)]
pub struct AttributeSet {
    pub flags: FunctionFlags,
    /// `align` and `stack_align` also apply to functions.
    pub value: ParamAttributes,
    pub strings: Option<StringAttributes>,
}

impl AttributeSet {
    pub const EMPTY: Self = Self {
        flags: FunctionFlags::empty(),
        value: ParamAttributes { flags: ParamFlags::empty(), align: None, stack_align: None, pointee: None },
        strings: None,
    };

    /// Sets the flags of `attribute`. The caller stores its argument, if any.
    #[inline]
    pub fn add_attribute(&mut self, attribute: Attribute) {
        match attribute {
            Attribute::OnFunction(flags) | Attribute::OnEither(flags) => self.flags |= flags,
            Attribute::OnValue(flags) | Attribute::Typed(flags) => self.value.flags |= flags,
            Attribute::Align | Attribute::StackAlign | Attribute::Memory | Attribute::VScaleRange => {}
        }
    }

    pub fn set_min_vscale(&mut self, min_vscale: u64) {
        self.flags.set(FunctionFlags::WIDE_VSCALE, min_vscale > 1);
    }

    pub fn set_memory_effects(&mut self, reads: bool, writes: bool, accesses_other_memory: bool) {
        self.flags.set(FunctionFlags::ARGUMENT_MEMORY_ONLY, (reads || writes) && !accesses_other_memory);
        self.flags.set(FunctionFlags::NO_READ, !reads);
        self.flags.set(FunctionFlags::NO_WRITE, !writes);
    }

    /// Merges `added` into the string attributes. The last value of a duplicate key takes precedence.
    pub fn add_string_attributes(&mut self, added: StringAttributes) {
        if added.iter().any(|entry| &*entry.0 == "no_callee_saved_registers") {
            self.flags |= FunctionFlags::NO_CALLEE_SAVED_REGISTERS;
        }
        let is_sorted = added.is_sorted_by(|previous, next| previous.0 < next.0);
        self.strings = Some(match self.strings.take() {
            None if is_sorted => added,
            existing => {
                let all = existing.iter().flat_map(|strings| strings.iter()).chain(added.iter()).cloned();
                all.collect::<std::collections::BTreeMap<_, _>>().into_iter().collect()
            }
        });
    }

    pub fn merge_attributes(&mut self, other: &Self) {
        self.flags |= other.flags;
        self.value.align = other.value.align.or(self.value.align);
        self.value.stack_align = other.value.stack_align.or(self.value.stack_align);
        match (&self.strings, &other.strings) {
            (_, None) => {}
            (None, strings) => self.strings.clone_from(strings),
            (_, Some(strings)) => self.add_string_attributes(strings.clone()),
        }
    }

    pub fn get_trap_function(&self) -> Option<&str> {
        let entry = self.strings.as_ref()?.iter().find(|entry| &*entry.0 == "trap-func-name")?;
        Some(&*entry.1).filter(|name| !name.is_empty())
    }

    pub fn into_function_attributes(self) -> FunctionAttributes {
        let strings = self.strings.unwrap_or_default();
        FunctionAttributes { flags: self.flags, stack_align: self.value.stack_align, strings }
    }
}
