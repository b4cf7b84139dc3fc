//! Constant folding of integers of at most 128 bits, stored zero-extended.

use crate::{BinaryOp, IntPredicate};

#[inline]
pub fn truncate_bits(value: u128, bit_width: u32) -> u128 {
    value & u128::MAX >> (128 - bit_width)
}

#[inline]
pub fn sign_extend(value: u128, bit_width: u32) -> i128 {
    (value << (128 - bit_width)) as i128 >> (128 - bit_width)
}

/// Evaluates `left op right`. Returns `None` if `op` is a floating-point operation or the result is undefined.
pub fn evaluate_binary(op: BinaryOp, bit_width: u32, left: u128, right: u128) -> Option<u128> {
    use BinaryOp::*;
    let (signed_left, signed_right) = (sign_extend(left, bit_width), sign_extend(right, bit_width));
    let result = match op {
        Add => left.wrapping_add(right),
        Sub => left.wrapping_sub(right),
        Mul => left.wrapping_mul(right),
        UDiv => left.checked_div(right)?,
        URem => left.checked_rem(right)?,
        SDiv => signed_left.checked_div(signed_right)? as u128,
        SRem => signed_left.checked_rem(signed_right)? as u128,
        Shl | LShr | AShr if right >= bit_width.into() => return None,
        Shl => left << right,
        LShr => left >> right,
        AShr => (signed_left >> right) as u128,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        FAdd | FSub | FMul | FDiv | FRem => return None,
    };
    Some(truncate_bits(result, bit_width))
}

pub fn evaluate_icmp(predicate: IntPredicate, bit_width: u32, left: u128, right: u128) -> bool {
    use IntPredicate::*;
    let order = if predicate.is_signed() {
        sign_extend(left, bit_width).cmp(&sign_extend(right, bit_width))
    } else {
        left.cmp(&right)
    };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Ugt | Sgt => order.is_gt(),
        Uge | Sge => order.is_ge(),
        Ult | Slt => order.is_lt(),
        Ule | Sle => order.is_le(),
    }
}
