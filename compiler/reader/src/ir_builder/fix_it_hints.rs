//! Operand type errors, with fix-it hints that suggest the instruction that accepts the operands.

use llc_ir::{BinaryOp, CastOp, Diagnostic, Type, Value};

use super::Builder;
use crate::keywords::CAST_OPS;

/// Returns the LLVM mnemonic of `op` in backticks.
pub(super) fn format_mnemonic(op: impl std::fmt::Debug) -> String {
    format!("`{op:?}`").to_lowercase()
}

impl Builder<'_> {
    #[cold]
    pub(super) fn create_arithmetic_type_error(&self, op: BinaryOp, ty: Type) -> Box<Diagnostic> {
        use BinaryOp::*;
        let lane = self.types.get_lane_type(ty);
        let hint = match op {
            Add | Sub if lane.is_pointer() => {
                Some("offset the pointer with `getelementptr`, or convert it with `ptrtoint`")
            }
            _ if lane.is_pointer() => Some("convert the pointer with `ptrtoint`"),
            _ if !lane.is_scalar() => None,
            Add => Some("use `fadd`"),
            Sub => Some("use `fsub`"),
            Mul => Some("use `fmul`"),
            UDiv | SDiv => Some("use `fdiv`"),
            URem | SRem => Some("use `frem`"),
            Shl | LShr | AShr | And | Or | Xor => Some("convert the float to an integer with `bitcast`"),
            FAdd => Some("use `add`"),
            FSub => Some("use `sub`"),
            FMul => Some("use `mul`"),
            FDiv => Some("use `sdiv` or `udiv`"),
            FRem => Some("use `srem` or `urem`"),
        };
        let kind = if op.is_float() { "floating-point" } else { "an integer" };
        self.create_type_error(&format!("an operand of {}", format_mnemonic(op)), kind, ty).with_optional_help(hint)
    }

    #[cold]
    pub(super) fn create_comparison_type_error(&self, is_float: bool, ty: Type) -> Box<Diagnostic> {
        let (role, kind, hint) = match is_float {
            true => ("an operand of `fcmp`", "floating-point", "use `icmp`"),
            false => ("an operand of `icmp`", "an integer or a pointer", "use `fcmp`"),
        };
        self.create_type_error(role, kind, ty)
            .with_optional_help(self.types.get_lane_type(ty).is_scalar().then_some(hint))
    }

    #[cold]
    pub(super) fn create_cast_error(&self, op: CastOp, from: Type, to: Type) -> Box<Diagnostic> {
        let mut valid_casts = Vec::new();
        for candidate in
            CAST_OPS.into_iter().filter(|&candidate| self.is_valid_cast(candidate, from, to)).map(format_mnemonic)
        {
            if !valid_casts.contains(&candidate) {
                valid_casts.push(candidate);
            }
        }
        let hint = match from == to {
            true => Some("the source and destination types are identical".into()),
            false => (!valid_casts.is_empty()).then(|| format!("use {}", valid_casts.join(" or "))),
        };
        let (from, to) = (self.types.display_type(from), self.types.display_type(to));
        self.create_error(format!("{} cannot convert `{from}` to `{to}`", format_mnemonic(op))).with_optional_help(hint)
    }

    #[cold]
    pub(super) fn create_condition_type_error(&self, condition: Value, expected: Type) -> Box<Diagnostic> {
        let (found, kind) = (self.get_type(condition), format!("`{}`", self.types.display_type(expected)));
        let hint = (found.is_int() || found.is_pointer()).then_some("convert it to `i1` with `icmp ne`");
        self.create_type_error("the condition", &kind, found).with_optional_help(hint)
    }
}
