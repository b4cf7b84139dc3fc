//! Loop-invariant code motion (LICM): hoists arithmetic and loads to the preheader.

use llc_ir::cfg::LoopId;
use llc_ir::{BinaryOp, BlockId, CastOp, FunctionFlags, Op, Type, Value};

use super::scalar_promotion::ScalarPromotion;
use super::{LoopContext, is_exact_in_64_bits, is_hot_call};
use crate::alias_analysis::{AliasAnalysis, Clobber};
use crate::editor::Editor;
use crate::effects::{Effect, estimate_cost};
use crate::ssa::SsaBuilder;

/// Each hoisted value occupies a register for the whole loop, so hoisting is limited to a few values, and to small
/// loops. In a loop with calls, only instructions that are slower than a reload are hoisted.
const MAX_HOISTED_COUNT: u32 = 16;
const MAX_LOOP_COST: u32 = 250;
/// In every iteration of an innermost loop without calls, reloading a spilled invariant is no slower than computing it.
const MAX_INNERMOST_HOISTED_COUNT: u32 = 256;
const MAX_INNERMOST_LOOP_COST: u32 = 600;
const MAX_LOOP_BLOCK_COUNT: usize = 64;
const MAX_CLOBBER_COUNT: usize = 48;

/// The contents of a loop, including its subloops.
pub(super) struct LoopSummary {
    pub id: LoopId,
    pub preheader: BlockId,
    /// Each instruction that writes memory, and what it may write.
    pub clobbers: Vec<(Value, Clobber)>,
    /// Whether it has a call that is not cold.
    pub has_call: bool,
    /// The instructions that execute at least once whenever the loop is entered.
    pub guaranteed_insts: Vec<Value>,
}

pub fn hoist_invariants(
    editor: &mut Editor,
    context: &mut LoopContext,
    aliases: &mut AliasAnalysis,
    ssa: &mut SsaBuilder,
) {
    aliases.analyse_function(editor, &context.cfg.order);
    let mut promotion = ScalarPromotion::new(ssa);
    for id in context.loops.iter_loops() {
        let Some(summary) = summarise_loop(editor, context, aliases, id) else { continue };
        hoist_from_blocks(editor, context, aliases, &summary, context.loops.get_blocks(id));
        if context.loops[id].is_innermost && !summary.has_call {
            promotion.plan_loop(editor, context, aliases, &summary);
        }
    }
    promotion.apply_plans(editor, context);
}

/// Rotation duplicates a header, after which an invariant that it defines would look like a loop-carried value.
pub fn hoist_header_invariants(editor: &mut Editor, context: &mut LoopContext, aliases: &mut AliasAnalysis) {
    let mut is_analysed = false;
    for id in context.loops.iter_loops() {
        let header = context.loops[id].header;
        let has_invariant = editor.iter_non_debug_insts(header).any(|inst| {
            editor.get_effect(inst) != Effect::Writes
                && editor.get_operands(inst).iter().all(|&operand| context.is_invariant(id, operand))
        });
        if has_invariant && let Some(summary) = summarise_loop(editor, context, aliases, id) {
            if !std::mem::replace(&mut is_analysed, true) {
                aliases.analyse_function(editor, &context.cfg.order);
            }
            hoist_from_blocks(editor, context, aliases, &summary, &[header]);
        }
    }
}

/// Returns `None` if the loop is too large or has no preheader.
fn summarise_loop(
    editor: &Editor,
    context: &LoopContext,
    aliases: &mut AliasAnalysis,
    id: LoopId,
) -> Option<LoopSummary> {
    let blocks = Some(context.loops.get_blocks(id)).filter(|blocks| blocks.len() <= MAX_LOOP_BLOCK_COUNT)?;
    let preheader = context.get_preheader(editor, id)?;
    let mut summary =
        LoopSummary { id, preheader, clobbers: Vec::new(), has_call: false, guaranteed_insts: Vec::new() };
    let max_cost = if context.loops[id].is_innermost { MAX_INNERMOST_LOOP_COST } else { MAX_LOOP_COST };
    let (mut total_cost, mut may_have_left) = (0, false);
    for &block in blocks {
        // A subloop may not terminate.
        may_have_left |= context.loops.get_loop(block) != Some(id);
        let is_in_every_iteration = context.is_in_every_iteration(id, block);
        for inst in editor.iter_non_debug_insts(block) {
            total_cost += estimate_cost(editor, inst);
            if total_cost > max_cost || summary.clobbers.len() > MAX_CLOBBER_COUNT {
                return None;
            }
            summary.guaranteed_insts.extend((is_in_every_iteration && !may_have_left).then_some(inst));
            let clobber = aliases.get_clobber(editor, inst);
            summary.clobbers.extend(clobber.map(|clobber| (inst, clobber)));
            if editor[inst].op.as_call().is_some() {
                summary.has_call |= is_hot_call(editor, inst);
                may_have_left |=
                    !editor.get_call_flags(inst).contains(FunctionFlags::NO_UNWIND | FunctionFlags::WILL_RETURN);
            }
            may_have_left |= matches!(clobber, Some(Clobber::Everything));
        }
        // A retreating edge other than a back edge belongs to an irreducible cycle, which may not terminate either.
        let is_earlier = |target| {
            target != blocks[0] && blocks.iter().take_while(|&&other| other != block).any(|&other| other == target)
        };
        may_have_left |= editor[block]
            .edges
            .iter()
            .any(|edge| !context.loops.contains_block(id, edge.target) || is_earlier(edge.target));
    }
    Some(summary)
}

fn hoist_from_blocks(
    editor: &mut Editor,
    context: &mut LoopContext,
    aliases: &mut AliasAnalysis,
    summary: &LoopSummary,
    blocks: &[BlockId],
) {
    let (id, loops, mut hoisted_count) = (summary.id, context.loops, 0);
    for &block in blocks.iter().filter(|&&block| loops.get_loop(block) == Some(id)) {
        let incoming = context.cfg.predecessors.get_edges(block);
        if incoming.iter().all(|edge| editor[edge.from].edges[edge.index as usize].unlikely) {
            continue;
        }
        let is_hottest = loops[id].is_innermost && !summary.has_call && context.is_in_every_iteration(id, block);
        let max_count = if is_hottest { MAX_INNERMOST_HOISTED_COUNT } else { MAX_HOISTED_COUNT };
        editor.rewrite_block(block, |editor, inst| {
            let is_hoisted = hoisted_count < max_count
                && editor.get_operands(inst).iter().all(|&operand| context.is_invariant(id, operand))
                && is_profitable_to_hoist(editor, inst, summary.has_call)
                && is_safe_to_hoist(editor, aliases, summary, inst);
            if is_hoisted {
                hoisted_count += u32::from(needs_register(editor, inst));
                insert_into_preheader(editor, context, summary, inst);
            } else {
                let has_registers = hoisted_count < max_count && !summary.has_call && loops[id].is_innermost;
                hoisted_count += u32::from(has_registers && hoist_index_term(editor, context, summary, (block, inst)));
                editor.append_instruction(inst);
            }
        });
    }
}

/// Rewrites `base[a + b]`, where `base` and `a` are invariant, as `(base + a)[b]`. Returns whether it did.
fn hoist_index_term(
    editor: &mut Editor,
    context: &mut LoopContext,
    summary: &LoopSummary,
    (block, inst): (BlockId, Value),
) -> bool {
    let (op @ Op::Index { .. }, &[base, index]) = (editor[inst].op, editor.get_operands(inst)) else { return false };
    let sum = editor.match_sign_extension(index).unwrap_or(index);
    let (Op::Binary(BinaryOp::Add), &[left, right]) = (editor[sum].op, editor.get_operands(sum)) else { return false };
    let (invariant, variant) = if context.is_invariant(summary.id, left) { (left, right) } else { (right, left) };
    let is_legal =
        is_exact_in_64_bits(editor, sum) && editor.get_type(inst) == Type::PTR && !editor[invariant].is_constant();
    if !is_legal || ![base, invariant].into_iter().all(|value| context.is_invariant(summary.id, value)) {
        return false;
    }
    let new_base = editor.create_instruction(op, Type::PTR, &[base, invariant]);
    insert_into_preheader(editor, context, summary, new_base);
    let new_index = if sum == index {
        variant
    } else {
        editor.emit_instruction(Op::Cast(CastOp::SExt), editor.get_type(index), &[variant])
    };
    if new_index != variant {
        context.defining_blocks[new_index] = block.into();
    }
    editor.replace_instruction(inst, op, &[new_base, new_index]);
    true
}

fn insert_into_preheader(editor: &mut Editor, context: &mut LoopContext, summary: &LoopSummary, inst: Value) {
    context.defining_blocks[inst] = summary.preheader.into();
    let insts = &mut editor[summary.preheader].insts;
    insts.insert(insts.len() - 1, inst);
}

fn is_safe_to_hoist(editor: &Editor, aliases: &mut AliasAnalysis, summary: &LoopSummary, inst: Value) -> bool {
    let is_guaranteed = || summary.guaranteed_insts.contains(&inst);
    match editor.get_effect(inst) {
        Effect::None => true,
        Effect::MayTrap => is_guaranteed(),
        Effect::Reads if editor.get_callee(inst).is_some() => {
            let reads_nothing = editor.get_call_flags(inst).contains(FunctionFlags::NO_READ)
                && editor.get_call_arguments(inst).iter().all(|&argument| !editor.get_type(argument).is_pointer());
            is_guaranteed() && (reads_nothing || summary.clobbers.is_empty())
        }
        Effect::Reads => aliases.get_location(editor, inst).is_some_and(|location| {
            (editor.is_dereferenceable(editor.get_operand(inst, 0), location.size) || is_guaranteed())
                && !summary.clobbers.iter().any(|(_, clobber)| aliases.can_clobber(editor, clobber, &location))
        }),
        Effect::Writes => false,
    }
}

/// Instruction selection folds comparisons, offsets and truncations into their users.
fn needs_register(editor: &Editor, inst: Value) -> bool {
    !matches!(
        editor[inst].op,
        Op::Offset(_) | Op::ICmp(_) | Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr)
    )
}

fn is_profitable_to_hoist(editor: &Editor, inst: Value, has_call: bool) -> bool {
    use llc_ir::BinaryOp::{FDiv, SDiv, SRem, UDiv, URem};
    use llc_ir::Intrinsic::{Abs, BSwap, FAbs, FShl, SMax, SMin, UMax, UMin};
    match editor[inst].op {
        Op::Binary(UDiv | SDiv | URem | SRem | FDiv) | Op::Call(_) => true,
        // A library call may set `errno`.
        Op::Intrinsic(intrinsic) if !matches!(intrinsic, UMin | UMax | SMin | SMax | Abs | FAbs | FShl | BSwap) => {
            false
        }
        _ => !has_call && !editor.types.is_aggregate(editor.get_type(inst)),
    }
}
