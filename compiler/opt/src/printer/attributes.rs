//! Formats attributes. Each result is empty or starts with a space.

use llc_ir::{Convention, FunctionAttributes, FunctionFlags as F, ParamAttributes, ParamFlags as P};

use super::{Printer, format_string};

#[rustfmt::skip]
const FUNCTION_KEYWORDS: &[(F, &str)] = &[
    (F::ALWAYS_INLINE, "alwaysinline"), (F::INLINE_HINT, "inlinehint"), (F::NO_INLINE, "noinline"), (F::OPT_NONE, "optnone"),
    (F::OPT_SIZE, "optsize"), (F::COLD, "cold"), (F::HOT, "hot"), (F::NAKED, "naked"), (F::NO_RETURN, "noreturn"),
    (F::NO_UNWIND, "nounwind"), (F::WILL_RETURN, "willreturn"), (F::RETURNS_TWICE, "returns_twice"),
    (F::NO_BUILTIN, "nobuiltin"), (F::NON_LAZY_BIND, "nonlazybind"), (F::NO_RED_ZONE, "noredzone"),
    (F::NO_IMPLICIT_FLOAT, "noimplicitfloat"), (F::STRICT_FP, "strictfp"), (F::UNWIND_TABLE, "uwtable"), (F::SSP, "ssp"),
    (F::SSP_STRONG, "sspstrong"), (F::SSP_REQ, "sspreq"), (F::SAFE_STACK, "safestack"),
    (F::SHADOW_CALL_STACK, "shadowcallstack"), (F::SPECULATIVE_LOAD_HARDENING, "speculative_load_hardening"),
    (F::NO_CF_CHECK, "nocf_check"), (F::RETURN_THUNK_EXTERN, "fn_ret_thunk_extern"), (F::SANITIZE_MEMTAG, "sanitize_memtag"),
    (F::PRESPLIT_COROUTINE, "presplitcoroutine"), (F::NULL_POINTER_IS_VALID, "null_pointer_is_valid"),
    (F::NO_CALLEE_SAVED_REGISTERS, "\"no_callee_saved_registers\""),
];

#[rustfmt::skip]
const PARAM_KEYWORDS: &[(P, &str)] = &[
    (P::ZERO_EXT, "zeroext"), (P::SIGN_EXT, "signext"), (P::IN_REG, "inreg"), (P::NEST, "nest"), (P::SWIFT_SELF, "swiftself"),
    (P::SWIFT_ERROR, "swifterror"), (P::SWIFT_ASYNC, "swiftasync"), (P::NO_ALIAS, "noalias"), (P::RETURNED, "returned"),
];

const POINTEE_KEYWORDS: &[(P, &str)] =
    &[(P::BY_VAL, "byval"), (P::STRUCT_RET, "sret"), (P::IN_ALLOCA, "inalloca"), (P::PREALLOCATED, "preallocated")];

impl Printer<'_> {
    /// A pointee type without a flag is printed as `elementtype` only if `allows_element_type` is set.
    pub(super) fn format_param_attributes(&self, attributes: ParamAttributes, allows_element_type: bool) -> String {
        let keywords = PARAM_KEYWORDS.iter().filter(|entry| attributes.flags.contains(entry.0));
        let mut text: String = keywords.map(|entry| format!(" {}", entry.1)).collect();
        let pointee_keyword =
            POINTEE_KEYWORDS.iter().find(|entry| attributes.flags.contains(entry.0)).map(|entry| entry.1);
        let pointee = pointee_keyword.or(allows_element_type.then_some("elementtype")).zip(attributes.pointee);
        text.extend(pointee.map(|(keyword, ty)| format!(" {keyword}({})", self.format_type(ty))));
        text.extend(attributes.align.map(|align| format!(" align {}", align.to_bytes())));
        text.extend(attributes.stack_align.map(|align| format!(" alignstack({})", align.to_bytes())));
        text
    }
}

pub(super) fn format_function_flags(flags: F) -> String {
    let mut text: String =
        FUNCTION_KEYWORDS.iter().filter(|entry| flags.contains(entry.0)).map(|entry| format!(" {}", entry.1)).collect();
    let access = match (flags.contains(F::NO_READ), flags.contains(F::NO_WRITE)) {
        (true, true) => "none",
        (true, false) => "write",
        (false, true) => "read",
        (false, false) => "readwrite",
    };
    if flags.contains(F::ARGUMENT_MEMORY_ONLY) {
        text += &format!(" memory(argmem: {access})");
    } else if access != "readwrite" {
        text += &format!(" memory({access})");
    }
    text
}

pub(super) fn format_function_attributes(attributes: &FunctionAttributes) -> String {
    let mut text = format_function_flags(attributes.flags);
    text.extend(attributes.stack_align.map(|align| format!(" alignstack({})", align.to_bytes())));
    let strings = attributes.strings.iter();
    text.extend(
        strings.map(|(key, value)| format!(" {}={}", format_string(key.as_bytes()), format_string(value.as_bytes()))),
    );
    text
}

pub(super) fn format_convention(convention: Convention) -> String {
    if convention == Convention::C { String::new() } else { format!(" {convention}") }
}
