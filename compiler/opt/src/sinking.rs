//! Instruction sinking: moves a computation to the block that uses it, so that the other paths do not execute it.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use llc_ir::cfg::{DominatorTree, EdgeRef, LoopInfo};
use llc_ir::{BinaryOp, BlockId, Op, Value};

use crate::editor::Editor;
use crate::effects::Effect;
use crate::inline::find_cold_blocks;

/// The maximum number of dominators that a search visits.
const MAX_DOMINATOR_STEPS: usize = 12;
const MAX_COUNTER_COUNT: usize = 8;

struct Sinker<'a> {
    cfg: &'a DominatorTree,
    loops: &'a LoopInfo,
    is_cold: Vec<bool>,
    /// A common dominator of the uses of each value that have been visited.
    use_blocks: SecondaryMap<Value, PackedOption<BlockId>>,
}

pub fn sink_instructions(editor: &mut Editor, cfg: &DominatorTree, loops: &LoopInfo) {
    // A collector may move an object between the computation of a derived pointer and its use.
    if editor.module.globals[editor.function].as_function().is_some_and(|function| function.gc.is_some()) {
        return;
    }
    let mut sinker = Sinker { cfg, loops, is_cold: find_cold_blocks(editor, cfg), use_blocks: SecondaryMap::new() };
    sinker.use_blocks.resize(editor.nodes.len());
    let mut sunk_insts = Vec::new();
    // In this order, the uses of an instruction are visited before it.
    for &block in cfg.order.get_reverse_postorder().iter().rev() {
        editor[block].edges.iter().for_each(|edge| sinker.record_uses(editor, &editor[edge.arguments], block));
        let (first_index, mut precedes_write) = (sunk_insts.len(), false);
        for inst in editor.iter_non_debug_insts(block).rev() {
            let target = sinker.find_target(editor, inst, block, precedes_write);
            sinker.record_uses(editor, editor.get_operands(inst), target.unwrap_or(block));
            sunk_insts.extend(target.map(|target| (target, inst)));
            precedes_write |=
                !matches!(editor[inst].op, Op::Branch | Op::Switch) && editor.get_effect(inst) == Effect::Writes;
        }
        if sunk_insts.len() > first_index {
            let mut removed = sunk_insts[first_index..].iter().rev().peekable();
            editor[block].insts.retain(|&inst| removed.next_if(|entry| entry.1 == inst).is_none());
        }
    }
    sunk_insts.reverse();
    editor.prepend_instructions(&mut sunk_insts);
    for id in loops.iter_loops() {
        let header = loops[id].header;
        for &edge in cfg.predecessors.get_edges(header).iter().filter(|edge| cfg.dominates(header, edge.from)) {
            delay_increments(editor, edge);
        }
    }
}

/// Moves each increment of a counter in the latch down to its first use. The old value is then more often dead, so that
/// both can share a register.
fn delay_increments(editor: &mut Editor, back_edge: EdgeRef) {
    let latch = back_edge.from;
    for index in 0..editor.get_edge_arguments(back_edge).len().min(MAX_COUNTER_COUNT) {
        let next = editor.get_edge_arguments(back_edge)[index];
        if !matches!(editor[next].op, Op::Offset(_) | Op::Binary(BinaryOp::Add))
            || editor.get_operands(next).iter().skip(1).any(|&step| !editor[step].is_constant())
        {
            continue;
        }
        let insts = &editor[latch].insts;
        let Some(start) = insts.iter().position(|&inst| inst == next) else { continue };
        let is_user =
            |&inst: &Value| !matches!(editor[inst].op, Op::Debug(_)) && editor.get_operands(inst).contains(&next);
        let end = insts[start..].iter().position(is_user).map_or(insts.len() - 1, |offset| start + offset);
        editor[latch].insts[start..end].rotate_left(1);
    }
}

impl Sinker<'_> {
    fn iter_dominators(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&block| self.cfg.get_immediate_dominator(block)).take(MAX_DOMINATOR_STEPS)
    }

    #[inline]
    fn record_uses(&mut self, editor: &Editor, values: &[Value], block: BlockId) {
        for &value in values.iter().filter(|&&value| !editor[value].is_constant() && editor[value].op != Op::Param) {
            let common_dominator = self.use_blocks[value].expand().map_or(Some(block), |other| {
                self.iter_dominators(block).find(|&dominator| self.cfg.dominates(dominator, other))
            });
            self.use_blocks[value] = common_dominator.unwrap_or(BlockId::ENTRY).into();
        }
    }

    /// `precedes_write` is whether an instruction after `inst` in `block` may write memory.
    #[inline]
    fn find_target(&self, editor: &Editor, inst: Value, block: BlockId, precedes_write: bool) -> Option<BlockId> {
        let use_block = self.use_blocks[inst].expand().filter(|&other| other != block && other != BlockId::ENTRY)?;
        let is_in_outer_loops_only =
            |&target: &BlockId| self.loops.get_loop(target).is_none_or(|id| self.loops.contains_block(id, block));
        let is_successor = |target| matches!(self.cfg.predecessors.get_edges(target), [edge] if edge.from == block);
        let mut targets = (self.iter_dominators(use_block))
            .take_while(|&target| target != block && self.cfg.dominates(block, target))
            .filter(is_in_outer_loops_only);
        let variable_count =
            editor.get_operands(inst).iter().filter(|&&operand| !editor[operand].is_constant()).count();
        match editor[inst].op {
            // The members of an aggregate occupy separate registers.
            Op::ExtractValue(_) | Op::ExtractElement => None,
            Op::Load(access) if access.is_simple() && !precedes_write => targets.find(|&target| is_successor(target)),
            _ if editor.get_effect(inst) > Effect::MayTrap => None,
            // Sinking extends the live range of each operand.
            _ => targets.find(|&target| variable_count <= 1 || self.is_cold[target.index()] || is_successor(target)),
        }
    }
}
