//! Estimates the cost of a callee once it is simplified for the arguments of one call.

use cranelift_entity::EntityRef;
use llc_ir::{BlockId, Op, Value, fold};

use super::candidate::InlineCandidate;
use crate::edges::get_taken_edge_index;
use crate::editor::Editor;
use crate::effects::estimate_cost;

/// The saving from an indirect call that becomes direct, and may then be inlined.
const DEVIRTUALISATION_BONUS: u32 = 20;

#[derive(Clone, Copy, PartialEq)]
enum KnownValue {
    Unknown,
    Literal(u128),
    /// A constant offset into an alloca of the caller, which SROA may promote after inlining.
    AllocaAddress,
    FunctionAddress,
}

/// Returns whether the cost is at most `limit`. Cold blocks count half, because they do not occupy the cache.
pub fn is_specialised_cost_within(editor: &Editor, call: Value, callee: &InlineCandidate, limit: u32) -> bool {
    use KnownValue::*;
    let classify_argument = |&argument: &Value| {
        let base = if let Op::Offset(_) = editor[argument].op { editor.get_operand(argument, 0) } else { argument };
        match editor[base].op {
            Op::Alloca { .. } => AllocaAddress,
            Op::Global { global, .. } if editor.module.globals[global].as_function().is_some() => FunctionAddress,
            _ => editor.get_scalar_bits(argument).map_or(Unknown, Literal),
        }
    };
    let (body, arguments) = (&callee.body, editor.get_call_arguments(call).iter().map(classify_argument));
    if callee.summary.cost > 2 * limit && arguments.clone().all(|argument| argument == Unknown) {
        return false;
    }
    let mut values = vec![Unknown; body.nodes.len()];
    body[BlockId::ENTRY].params.iter().zip(arguments).for_each(|(param, argument)| values[param.index()] = argument);
    let mut is_live = vec![false; body.blocks.len()];
    is_live[BlockId::ENTRY.index()] = true;
    let (mut doubled_cost, mut doubled_limit) = (0, 2 * limit);
    for &(block, is_cold) in &callee.summary.blocks {
        if !is_live[block.index()] {
            continue;
        }
        let mut live_edges = &body[block].edges[..];
        for &inst in &body[block].insts {
            let operands = body.get_operands(inst);
            let get_known = |value: Value| body.get_scalar_bits(value).map_or(values[value.index()], Literal);
            let [first, second] = [0, 1].map(|index| operands.get(index).map_or(Unknown, |&value| get_known(value)));
            let width = || {
                u32::try_from(editor.types.get_bit_width(body.get_type(operands[0]))).ok().filter(|&bits| bits <= 128)
            };
            let folded = match (body[inst].op, first, second) {
                (Op::Binary(op), Literal(left), Literal(right)) => {
                    width().and_then(|width| fold::evaluate_binary(op, width, left, right)).map(Literal)
                }
                (Op::ICmp(predicate), Literal(left), Literal(right)) => {
                    width().map(|width| Literal(fold::evaluate_icmp(predicate, width, left, right).into()))
                }
                (Op::Cast(op), Literal(bits), _) => {
                    editor.evaluate_cast(op, bits, body.get_type(operands[0]), body.get_type(inst)).map(Literal)
                }
                (Op::Select, Literal(condition), _) => Some(get_known(operands[if condition != 0 { 1 } else { 2 }])),
                (Op::Offset(_), AllocaAddress, _) => Some(AllocaAddress),
                (Op::Load(_) | Op::Store(_), AllocaAddress, _) => Some(Unknown),
                (Op::Branch | Op::Switch, Literal(bits), _) => {
                    live_edges = &live_edges[get_taken_edge_index(body, inst, bits)..][..1];
                    Some(Unknown)
                }
                _ => None,
            };
            if body.get_callee(inst).is_some_and(|pointer| get_known(pointer) == FunctionAddress) {
                doubled_limit = 2 * (limit + DEVIRTUALISATION_BONUS);
            }
            match folded {
                Some(value) => values[inst.index()] = value,
                None => doubled_cost += estimate_cost(body, inst) * if is_cold { 1 } else { 2 },
            }
        }
        if doubled_cost > 2 * (limit + DEVIRTUALISATION_BONUS) {
            return false;
        }
        live_edges.iter().for_each(|edge| is_live[edge.target.index()] = true);
    }
    doubled_cost <= doubled_limit
}
