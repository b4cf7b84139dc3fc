//! Jump threading: if the branch condition of a block is constant on an incoming edge, redirects that edge to a clone
//! of the block that jumps to the taken successor.

use llc_ir::cfg::{DominatorTree, EdgeRef, LoopInfo};
use llc_ir::{BinaryOp, BlockId, Edge, Op, Value, fold};
use smallvec::SmallVec;

use crate::duplication::BlockDuplicator;
use crate::edges::get_taken_edge_index;
use crate::editor::Editor;
use crate::effects::estimate_cost;
use crate::instcombine::DominatingCondition;
use crate::ssa::SsaBuilder;

/// The maximum cost of a duplicated block, excluding its terminator.
const MAX_DUPLICATION_COST: u32 = 5;
const MAX_ROTATION_COST: u32 = 10;
/// Restoring SSA form takes time proportional to the size of each rotated loop, which is quadratic in a deep nest.
const MAX_OUTER_LOOP_BLOCK_COUNT: usize = 64;
const MAX_INSTRUCTION_COUNT: usize = 16;
const MAX_PARAM_COUNT: usize = 32;
const MAX_SUCCESSOR_COUNT: usize = 32;
/// The maximum expression depth for evaluating a condition.
const MAX_EVALUATION_DEPTH: u32 = 4;

/// An edge to redirect to a clone of its target.
#[derive(Clone, Copy)]
struct ThreadingCandidate {
    edge: EdgeRef,
    target: BlockId,
    /// The index of the edge that `target` takes, or `None` to clone the conditional branch unchanged.
    taken_edge: Option<usize>,
}

#[derive(Default)]
pub struct JumpThreading {
    candidates: Vec<ThreadingCandidate>,
    duplicator: BlockDuplicator,
}

impl JumpThreading {
    /// Returns whether the function changed. If so, `cfg` is recomputed.
    pub fn thread_jumps(&mut self, editor: &mut Editor, cfg: &mut DominatorTree, ssa: &mut SsaBuilder) -> bool {
        self.candidates.clear();
        for &block in cfg.order.get_reverse_postorder() {
            // Threading through a loop header would make the loop irreducible.
            if is_profitable_to_duplicate(editor, cfg, block, MAX_DUPLICATION_COST)
                && iter_back_edges(cfg, block).next().is_none()
            {
                self.collect_candidates(editor, cfg, block);
            }
        }
        self.redirect_edges(editor, cfg, ssa)
    }

    /// Loop rotation: duplicates the exit test of each loop header into its latch, which saves one jump per
    /// iteration.
    pub fn rotate_loops(
        &mut self,
        editor: &mut Editor,
        cfg: &mut DominatorTree,
        ssa: &mut SsaBuilder,
        loop_info: &LoopInfo,
    ) -> bool {
        self.candidates.clear();
        let is_small = |id| loop_info[id].is_innermost || loop_info.get_blocks(id).len() <= MAX_OUTER_LOOP_BLOCK_COUNT;
        for id in loop_info.iter_loops().rev().filter(|&id| is_small(id)) {
            let header = loop_info[id].header;
            let mut latches = iter_back_edges(cfg, header);
            let is_exit_edge = |edge: &Edge| !loop_info.contains_block(id, edge.target);
            if let (Some(latch), None) = (latches.next(), latches.next())
                && editor[editor[latch.from].get_terminator()].op == Op::Jump
                && editor[header].edges.len() == 2
                && editor[header].edges.iter().any(is_exit_edge)
                && is_profitable_to_duplicate(editor, cfg, header, MAX_ROTATION_COST)
            {
                self.candidates.push(ThreadingCandidate { edge: latch, target: header, taken_edge: None });
            }
        }
        self.redirect_edges(editor, cfg, ssa)
    }

    fn redirect_edges(&mut self, editor: &mut Editor, cfg: &mut DominatorTree, ssa: &mut SsaBuilder) -> bool {
        if self.candidates.is_empty() {
            return false;
        }
        self.duplicator.begin_function(editor);
        let candidates = std::mem::take(&mut self.candidates);
        // Process blocks in postorder, so that a clone inherits the already redirected edges.
        for group in candidates.chunk_by(|a, b| a.target == b.target).rev() {
            let mut cloned_blocks = SmallVec::<(Option<usize>, BlockId), 4>::new();
            for &ThreadingCandidate { edge, target, taken_edge } in group {
                let copy =
                    cloned_blocks.iter().find(|entry| entry.0 == taken_edge).map(|entry| entry.1).unwrap_or_else(
                        || {
                            let copy = self.duplicator.clone_block(editor, target, taken_edge);
                            cloned_blocks.push((taken_edge, copy));
                            copy
                        },
                    );
                editor[edge.from].edges[edge.index as usize].target = copy;
            }
        }
        self.candidates = candidates;
        self.duplicator.update_ssa(editor, cfg, ssa);
        true
    }

    fn collect_candidates(&mut self, editor: &Editor, cfg: &DominatorTree, block: BlockId) {
        let terminator = editor[block].get_terminator();
        let condition = editor.get_operand(terminator, 0);
        let has_only_branch =
            editor[terminator].op == Op::Branch && editor.iter_non_debug_insts(block).nth(1).is_none();
        let is_increment = |inst: Value| matches!(editor[inst].op, Op::Binary(BinaryOp::Add) | Op::Offset(_));
        for &incoming in cfg.predecessors.get_edges(block) {
            let source_op = editor[editor[incoming.from].get_terminator()].op;
            if matches!(source_op, Op::IndirectBranch | Op::CallBranch(_)) {
                continue;
            }
            let condition_edge = match cfg.predecessors.get_edges(incoming.from) {
                &[single_edge] if source_op == Op::Jump => single_edge,
                _ => incoming,
            };
            let known_condition = editor.get_edge_condition(condition_edge.from, condition_edge.index as usize);
            let edge_state = IncomingEdgeState {
                editor,
                edge: editor[incoming.from].edges[incoming.index as usize],
                known_condition,
            };
            if let Some(bits) = edge_state.evaluate_value(condition, MAX_EVALUATION_DEPTH) {
                let index = get_taken_edge_index(editor, terminator, bits);
                // A second back edge would duplicate the increment of a counter, and hide it from the loop passes.
                let is_counted_latch = cfg.dominates(editor[block].edges[index].target, block)
                    && editor.iter_non_debug_insts(block).any(is_increment);
                if !is_counted_latch {
                    self.candidates.push(ThreadingCandidate { edge: incoming, target: block, taken_edge: Some(index) });
                }
            } else if has_only_branch && source_op == Op::Jump && edge_state.is_incoming_comparison(condition) {
                // Branching in the block of the comparison avoids materialising its result in a register.
                self.candidates.push(ThreadingCandidate { edge: incoming, target: block, taken_edge: None });
            }
        }
    }
}

fn is_profitable_to_duplicate(editor: &Editor, cfg: &DominatorTree, block: BlockId, max_cost: u32) -> bool {
    let edges = cfg.predecessors.get_edges(block);
    if edges.len() < 2 || !matches!(editor[editor[block].get_terminator()].op, Op::Branch | Op::Switch) {
        return false;
    }
    let mut total_cost = 0;
    for (count, inst) in editor.iter_non_debug_insts(block).rev().skip(1).enumerate() {
        total_cost += estimate_cost(editor, inst);
        let is_non_duplicable = matches!(editor[inst].op, Op::Call(_) | Op::Alloca { .. } | Op::LandingPad { .. });
        if is_non_duplicable || total_cost > max_cost || count >= MAX_INSTRUCTION_COUNT {
            return false;
        }
    }
    editor[block].params.len() <= MAX_PARAM_COUNT && editor[block].edges.len() <= MAX_SUCCESSOR_COUNT
}

fn iter_back_edges(cfg: &DominatorTree, block: BlockId) -> impl Iterator<Item = EdgeRef> {
    cfg.predecessors.get_edges(block).iter().copied().filter(move |edge| cfg.dominates(block, edge.from))
}

/// The values and the condition that are known on one incoming edge of a block.
struct IncomingEdgeState<'a, 'b> {
    editor: &'a Editor<'b>,
    edge: Edge,
    known_condition: Option<DominatingCondition>,
}

impl IncomingEdgeState<'_, '_> {
    fn is_incoming_comparison(&self, condition: Value) -> bool {
        let incoming_value = self.editor.translate_phi(self.edge, condition);
        incoming_value != condition && matches!(self.editor[incoming_value].op, Op::ICmp(_) | Op::FCmp(_))
    }

    /// Evaluates `value`, as used in the target of `edge`, to a constant, recursing at most `depth` levels.
    fn evaluate_value(&self, value: Value, depth: u32) -> Option<u128> {
        let editor = self.editor;
        let incoming_value = editor.translate_phi(self.edge, value);
        if let Some(bits) = self.known_condition.and_then(|known| editor.find_implied_value(known, incoming_value)) {
            return Some(bits);
        }
        let depth = depth.checked_sub(1)?;
        match (editor[value].op, editor.get_operands(value)) {
            (Op::Cast(op), &[source]) => editor.evaluate_cast(
                op,
                self.evaluate_value(source, depth)?,
                editor.get_type(source),
                editor.get_type(value),
            ),
            (Op::Binary(op), &[left, right]) => fold::evaluate_binary(
                op,
                editor.get_foldable_width(value)?,
                self.evaluate_value(left, depth)?,
                self.evaluate_value(right, depth)?,
            ),
            (Op::Select, &[condition, if_true, if_false]) => {
                self.evaluate_value(if self.evaluate_value(condition, depth)? != 0 { if_true } else { if_false }, depth)
            }
            (Op::ICmp(predicate), &[left, right]) => {
                let [first, second] = [left, right].map(|operand| editor.translate_phi(self.edge, operand));
                let computed = || {
                    Some(fold::evaluate_icmp(
                        predicate,
                        editor.get_foldable_width(left)?,
                        self.evaluate_value(left, depth)?,
                        self.evaluate_value(right, depth)?,
                    ))
                };
                let implied = || editor.evaluate_implied_icmp(self.known_condition?, predicate, first, second);
                editor.try_evaluate_icmp(predicate, first, second).or_else(implied).or_else(computed).map(u128::from)
            }
            _ => editor.get_int_constant(incoming_value),
        }
    }
}
