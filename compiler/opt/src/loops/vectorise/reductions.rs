//! Reductions: loop-carried values that are only updated by one associative operation.

use llc_ir::BinaryOp::*;
use llc_ir::Intrinsic::*;
use llc_ir::{NodeFlags, Op, Type, Value};

use crate::editor::Editor;
use crate::loops::{LoopContext, SimpleLoop};

pub struct Reduction {
    pub param: Value,
    /// The value of `param` in the next iteration.
    pub next: Value,
    op: Op,
}

impl Reduction {
    /// Each value that depends on `param` must be a partial result: `op` of one partial result and another value, or a
    /// choice between partial results.
    pub fn from_param(
        editor: &Editor,
        context: &LoopContext,
        simple: &SimpleLoop,
        param: Value,
        next: Value,
    ) -> Option<Self> {
        let (mut partial_results, mut reduction_op) = (vec![param], None);
        for &block in simple.blocks {
            let incoming = context.cfg.predecessors.get_edges(block);
            for (index, &merged) in editor[block].params.iter().enumerate().filter(|_| block != simple.header) {
                match incoming
                    .iter()
                    .filter(|&&edge| partial_results.contains(&editor.get_edge_arguments(edge)[index]))
                    .count()
                {
                    0 => {}
                    count if count == incoming.len() => partial_results.push(merged),
                    _ => return None,
                }
            }
            for inst in editor.iter_non_debug_insts(block) {
                let is_partial: smallvec::SmallVec<bool, 4> =
                    editor.get_operands(inst).iter().map(|value| partial_results.contains(value)).collect();
                let op = match (editor[inst].op, &is_partial[..]) {
                    _ if !is_partial.contains(&true) => continue,
                    (Op::Select, [false, true, true]) => None,
                    (Op::Binary(Sub), [true, false]) => Some(Op::Binary(Add)),
                    (
                        op @ (Op::Binary(Add | Mul | And | Or | Xor) | Op::Intrinsic(SMin | SMax | UMin | UMax)),
                        [true, false] | [false, true],
                    ) => Some(op),
                    (op @ Op::Binary(FAdd | FMul), [true, false] | [false, true])
                        if editor[inst].flags.contains(NodeFlags::REASSOCIATE) =>
                    {
                        Some(op)
                    }
                    _ => return None,
                };
                if op.is_some_and(|op| *reduction_op.get_or_insert(op) != op) {
                    return None;
                }
                partial_results.push(inst);
            }
        }
        let carried_count =
            editor.get_edge_arguments(simple.back_edge).iter().filter(|value| partial_results.contains(value)).count();
        let is_valid = carried_count == 1
            && next != param
            && partial_results.contains(&next)
            && editor.get_type(param) != Type::I1;
        is_valid.then_some(Self { param, next, op: reduction_op? })
    }

    /// Returns the scalar that each lane of an accumulator starts with.
    pub fn get_identity(&self, editor: &mut Editor) -> Value {
        let ty = editor.get_type(self.param);
        let sign_bit = 1 << (editor.types.get_bit_width(ty) - 1);
        let bits = match self.op {
            Op::Binary(Mul) => 1,
            Op::Binary(And) | Op::Intrinsic(UMin) => u128::MAX,
            Op::Binary(FAdd) | Op::Intrinsic(SMax) => sign_bit,
            Op::Intrinsic(SMin) => sign_bit - 1,
            Op::Binary(FMul) if ty == Type::FLOAT => 1f32.to_bits().into(),
            Op::Binary(FMul) => 1f64.to_bits().into(),
            _ => 0,
        };
        editor.get_literal(ty, bits)
    }

    /// Combines the lanes of the vectors `accumulators` with `initial_value`.
    pub fn emit_result(&self, editor: &mut Editor, accumulators: &[Value], initial_value: Value) -> Value {
        let (ty, vector_type) = (editor.get_type(self.param), editor.get_type(accumulators[0]));
        let vector = accumulators[1..]
            .iter()
            .fold(accumulators[0], |total, &part| editor.emit_instruction(self.op, vector_type, &[total, part]));
        let intrinsic = match self.op {
            Op::Binary(Add) => ReduceAdd,
            Op::Binary(Mul) => ReduceMul,
            Op::Binary(And) => ReduceAnd,
            Op::Binary(Or) => ReduceOr,
            Op::Binary(Xor) => ReduceXor,
            Op::Intrinsic(SMin) => ReduceSMin,
            Op::Intrinsic(SMax) => ReduceSMax,
            Op::Intrinsic(UMin) => ReduceUMin,
            Op::Intrinsic(UMax) => ReduceUMax,
            op => {
                let intrinsic = if op == Op::Binary(FAdd) { ReduceFAdd } else { ReduceFMul };
                return editor.fold_or_emit_with_flags(
                    Op::Intrinsic(intrinsic),
                    ty,
                    &[initial_value, vector],
                    NodeFlags::REASSOCIATE,
                );
            }
        };
        let total = editor.emit_instruction(Op::Intrinsic(intrinsic), ty, &[vector]);
        editor.fold_or_emit(self.op, ty, &[total, initial_value])
    }
}
