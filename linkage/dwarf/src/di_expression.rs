//! Converts a `DIExpression` and the locations of its operands to a DWARF location description.

use gimli::{DwAte, DwOp};

use crate::expression::{Expression, Fragment, Operand};

const LLVM_FRAGMENT: u64 = 0x1000;
const LLVM_CONVERT: u64 = 0x1001;
const LLVM_TAG_OFFSET: u64 = 0x1002;
const LLVM_ENTRY_VALUE: u64 = 0x1003;
const LLVM_ARG: u64 = 0x1005;
const LLVM_EXTRACT_BITS_SEXT: u64 = 0x1006;
const LLVM_EXTRACT_BITS_ZEXT: u64 = 0x1007;

/// Whether an expression computes the variable's address or its value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ResultKind {
    Address,
    Value,
}

/// A parsed `DIExpression`. The trailing stack-value and fragment operations are stored separately.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct DiExpression {
    pub operations: Vec<(u64, [u64; 2])>,
    /// Whether it ends in `DW_OP_stack_value`.
    is_stack_value: bool,
    pub fragment: Option<Fragment>,
}

impl DiExpression {
    /// Returns `None` if `elements` ends before the operands of an operation.
    pub fn parse_elements(mut elements: &[u64]) -> Option<Self> {
        let mut parsed = Self::default();
        while let Some((&op, rest)) = elements.split_first() {
            let operands;
            (operands, elements) = rest.split_at_checked(get_operand_count(op))?;
            match *operands {
                [offset, size] if op == LLVM_FRAGMENT => parsed.fragment = Some(Fragment { offset, size }),
                _ if op == gimli::DW_OP_stack_value.0.into() => parsed.is_stack_value = true,
                _ if op == LLVM_TAG_OFFSET => {}
                _ => parsed.operations.push((op, [0, 1].map(|index| operands.get(index).copied().unwrap_or(0)))),
            }
        }
        Some(parsed)
    }

    /// Returns the value of an expression that consists of one constant.
    pub fn as_constant(&self) -> Option<i128> {
        match self.operations[..] {
            [(op, [value, _])]
                if self.is_stack_value && matches!(to_standard_op(op)?, gimli::DW_OP_constu | gimli::DW_OP_consts) =>
            {
                Some((value as i64).into())
            }
            _ => None,
        }
    }

    pub fn starts_with_deref(&self) -> bool {
        self.operations.first().is_some_and(|operation| to_standard_op(operation.0) == Some(gimli::DW_OP_deref))
    }

    /// Builds the location description for `operands`, ignoring the fragment. Returns `None` if DWARF cannot represent
    /// it.
    pub fn build_location(&self, result_kind: ResultKind, operands: &[Operand]) -> Option<Expression> {
        let mut operations = &self.operations[..];
        if let [(LLVM_ARG, [0, _])] = operations {
            operations = &[];
        }
        let is_plain_value = result_kind == ResultKind::Value && operations.is_empty();
        if is_plain_value && let Some(location) = Expression::from_operand_location(*operands.first()?) {
            return Some(location);
        }
        if let ([rest @ .., (last, _)], ResultKind::Value, false) = (operations, result_kind, self.is_stack_value)
            && to_standard_op(*last) == Some(gimli::DW_OP_deref)
        {
            // The final `DW_OP_deref` loads the value, so the preceding operations compute its address.
            operations = rest;
        }
        let mut expression = Expression::default();
        if let (Some(&first), false) = (operands.first(), operations.iter().any(|operation| operation.0 == LLVM_ARG)) {
            expression.push_operand(first)?;
        }
        for &(op, [first, second]) in operations {
            match op {
                LLVM_ARG => expression.push_operand(*operands.get(usize::try_from(first).ok()?)?)?,
                LLVM_CONVERT if first > 64 => return None,
                LLVM_CONVERT => expression.emit_extension(first, DwAte(second as u8) == gimli::DW_ATE_signed),
                _ => match to_standard_op(op)? {
                    op @ (gimli::DW_OP_constu | gimli::DW_OP_plus_uconst) => {
                        _ = expression.emit_op(op).emit_uleb(first)
                    }
                    op @ gimli::DW_OP_consts => _ = expression.emit_op(op).emit_sleb(first as i64),
                    op @ gimli::DW_OP_deref_size => expression.emit_op(op).bytes.push(first as u8),
                    op if is_stack_only_op(op) => _ = expression.emit_op(op),
                    _ => return None,
                },
            }
        }
        if expression.bytes.is_empty() {
            return None;
        }
        if is_plain_value || self.is_stack_value {
            expression.emit_op(gimli::DW_OP_stack_value);
        }
        Some(expression)
    }
}

fn to_standard_op(op: u64) -> Option<DwOp> {
    u8::try_from(op).ok().map(DwOp)
}

fn get_operand_count(op: u64) -> usize {
    match (op, to_standard_op(op)) {
        (LLVM_FRAGMENT | LLVM_CONVERT | LLVM_EXTRACT_BITS_SEXT | LLVM_EXTRACT_BITS_ZEXT, _)
        | (_, Some(gimli::DW_OP_bregx)) => 2,
        (LLVM_TAG_OFFSET | LLVM_ENTRY_VALUE | LLVM_ARG, _) => 1,
        (_, Some(gimli::DW_OP_constu | gimli::DW_OP_consts | gimli::DW_OP_plus_uconst)) => 1,
        (_, Some(gimli::DW_OP_deref_size | gimli::DW_OP_regx)) => 1,
        _ => 0,
    }
}

/// Returns whether `op` has no inline operands and uses only the expression stack.
fn is_stack_only_op(op: DwOp) -> bool {
    let is_in_range = |first: DwOp, last: DwOp| (first.0..=last.0).contains(&op.0);
    matches!(op, gimli::DW_OP_deref | gimli::DW_OP_push_object_address)
        || is_in_range(gimli::DW_OP_dup, gimli::DW_OP_over)
        || is_in_range(gimli::DW_OP_swap, gimli::DW_OP_plus)
        || is_in_range(gimli::DW_OP_shl, gimli::DW_OP_xor)
        || is_in_range(gimli::DW_OP_eq, gimli::DW_OP_ne)
        || is_in_range(gimli::DW_OP_lit0, gimli::DW_OP_lit31)
}
