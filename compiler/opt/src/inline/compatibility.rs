//! Checks that inlining a callee preserves the semantics of the call.

use llc_ir::{Body, FunctionFlags, Global, Op, ParamFlags, TailCallKind, Value};

use super::candidate::InlineSummary;

/// Features that every processor of the architecture supports, even if a function does not list them.
const BASELINE_FEATURES: [&str; 4] = ["+sse", "+sse2", "+neon", "+fp-armv8"];

/// Whether the call `inst` matches the signature of `callee`. The behaviour of a mismatched call is defined only by the
/// calling convention.
pub fn matches_signature(body: &Body, inst: Value, callee: &Global) -> bool {
    let (Op::Call(call) | Op::Invoke(call), Some(function)) = (body[inst].op, callee.as_function()) else {
        return false;
    };
    let (call, arguments) = (&body[call], body.get_call_arguments(inst));
    call.convention == function.convention
        && call.tail != TailCallKind::MustTail
        && call.bundles.is_empty()
        && call.fixed_argument_count.is_none()
        && body.get_type(inst) == function.result.ty
        && arguments.len() == function.params.len()
        && arguments.iter().zip(&body[call.arguments]).zip(&function.params).all(|((&argument, attributes), param)| {
            body.get_type(argument) == param.ty
                && !(attributes.flags ^ param.attributes.flags).contains(ParamFlags::BY_VAL)
        })
}

/// Whether the attributes of `caller` preserve the semantics and hardening of `callee`.
pub fn has_compatible_attributes(caller: &Global, callee: &Global, summary: &InlineSummary) -> bool {
    use FunctionFlags as Flags;
    let (caller_attributes, callee_attributes) = (&caller.attributes, &callee.attributes);
    let must_match_flags = Flags::STRICT_FP
        | Flags::NO_IMPLICIT_FLOAT
        | Flags::SAFE_STACK
        | Flags::SHADOW_CALL_STACK
        | Flags::SPECULATIVE_LOAD_HARDENING
        | Flags::SANITIZE_MEMTAG;
    let stack_protector_level = |flags: Flags| (flags & (Flags::SSP | Flags::SSP_STRONG | Flags::SSP_REQ)).bits();
    if (caller_attributes.flags ^ callee_attributes.flags).intersects(must_match_flags)
        || summary.frame_bytes > 0
            && stack_protector_level(callee_attributes.flags) > stack_protector_level(caller_attributes.flags)
        || caller.as_function().is_some_and(|function| function.gc.is_some())
    {
        return false;
    }
    if caller_attributes.strings == callee_attributes.strings {
        return true;
    }
    let attribute_matches = |key| caller_attributes.get_string(key) == callee_attributes.get_string(key);
    let [caller_features, callee_features] = [caller_attributes, callee_attributes]
        .map(|attributes| attributes.get_string("target-features").unwrap_or_default().split_terminator(','));
    let is_disabled_feature = |feature: &&str| feature.starts_with('-');
    let is_available = |feature| {
        BASELINE_FEATURES.contains(&feature) || caller_features.clone().any(|caller_feature| caller_feature == feature)
    };
    ["target-cpu", "use-soft-float", "probe-stack", "split-stack"].into_iter().all(attribute_matches)
        && caller_features.clone().filter(is_disabled_feature).eq(callee_features.clone().filter(is_disabled_feature))
        && (!summary.needs_features || callee_features.clone().all(is_available))
        && (!summary.passes_wide_vectors
            || attribute_matches("target-features") && attribute_matches("min-legal-vector-width"))
}
