//! Loop transformations. They require the form that [`canonicalise_loops`] establishes.

mod canonical_form;
mod constant_hoisting;
mod delayed_counters;
mod deletion;
mod induction;
mod licm;
mod partial_unroll;
mod scalar_promotion;
mod store_forwarding;
mod strength_reduction;
mod unroll;
mod unswitch;
mod vectorise;
mod widening;

use std::cell::OnceCell;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use llc_ir::cfg::{DominatorTree, EdgeRef, LoopId, LoopInfo};
use llc_ir::{BinaryOp, BlockId, Callee, FunctionFlags, NodeFlags, Op, Type, Value};

pub use self::canonical_form::{canonicalise_loops, close_loop_exits, insert_preheaders_and_latches};
pub use self::constant_hoisting::hoist_constants;
pub use self::delayed_counters::eliminate_delayed_counters;
pub use self::deletion::delete_dead_loop;
pub use self::licm::{hoist_header_invariants, hoist_invariants};
pub use self::partial_unroll::unroll_partially;
pub use self::store_forwarding::forward_previous_stores;
pub use self::strength_reduction::reduce_address_strength;
pub use self::unroll::unroll_fully;
pub use self::unswitch::unswitch_loop;
pub use self::vectorise::{Vectorisation, vectorise_loop};
pub use self::widening::widen_induction_variables;
use crate::duplication::BlockDuplicator;
use crate::editor::Editor;
use crate::effects::estimate_cost;
use crate::inline::find_cold_blocks;

const MAX_SIMPLE_LOOP_COST: u32 = 200;
const MAX_SIMPLE_LOOP_BLOCK_COUNT: usize = 24;

/// A small innermost loop that may be duplicated.
#[derive(Clone, Copy)]
pub struct SimpleLoop<'a> {
    id: LoopId,
    preheader: BlockId,
    pub header: BlockId,
    back_edge: EdgeRef,
    /// In topological order.
    blocks: &'a [BlockId],
    cost: u32,
}

impl SimpleLoop<'_> {
    fn get_initial_values(&self, editor: &Editor) -> Vec<Value> {
        editor[editor[self.preheader].edges[0].arguments].to_vec()
    }

    fn iter_values(&self, editor: &Editor) -> impl Iterator<Item = Value> {
        self.blocks
            .iter()
            .flat_map(|&block| editor[block].params.iter().copied().chain(editor.iter_non_debug_insts(block)))
    }

    /// Clones the blocks and redirects `entering_edge`, a block and an edge index, to the clone of the header. Replaces
    /// `entering_edge` with the clone of the back edge.
    fn append_copy(
        &self,
        editor: &mut Editor,
        duplicator: &mut BlockDuplicator,
        entering_edge: &mut (BlockId, usize),
    ) -> Vec<BlockId> {
        let latch_index = self.blocks.iter().position(|&block| block == self.back_edge.from);
        let copies = duplicator.clone_blocks(editor, self.blocks);
        editor[entering_edge.0].edges[entering_edge.1].target = copies[0];
        *entering_edge = (copies[latch_index.expect("the loop contains its latch")], self.back_edge.index as usize);
        copies
    }

    /// Whether the loop calls a function that is not cold.
    fn has_hot_call(&self, editor: &Editor) -> bool {
        self.iter_insts(editor).any(|inst| is_hot_call(editor, inst))
    }

    fn iter_insts(&self, editor: &Editor) -> impl DoubleEndedIterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| editor.iter_non_debug_insts(block))
    }
}

/// The control-flow analyses of a function, and the block that defines each value in a loop.
pub struct LoopContext<'a> {
    pub cfg: &'a DominatorTree,
    pub loops: &'a LoopInfo,
    defining_blocks: SecondaryMap<Value, PackedOption<BlockId>>,
    /// The lowest value that was created after the context.
    first_new_value: Value,
    /// The values that are used outside the innermost loop that defines them. Computed on demand.
    live_out_values: OnceCell<EntitySet<Value>>,
}

impl<'a> LoopContext<'a> {
    pub fn new(editor: &Editor, cfg: &'a DominatorTree, loops: &'a LoopInfo) -> Self {
        let mut defining_blocks = SecondaryMap::new();
        defining_blocks.resize(editor.nodes.len());
        for (id, block) in editor.blocks.iter().filter(|(id, _)| loops.get_loop(*id).is_some()) {
            block.params.iter().chain(&block.insts).for_each(|&value| defining_blocks[value] = id.into());
        }
        Self { cfg, loops, defining_blocks, first_new_value: editor.nodes.next_key(), live_out_values: OnceCell::new() }
    }

    #[inline]
    pub fn is_invariant(&self, id: LoopId, value: Value) -> bool {
        self.defining_blocks[value].expand().is_none_or(|block| !self.loops.contains_block(id, block))
    }

    /// Returns the invariant that `next` adds to the parameter `param` of the loop `id`, if the sum is exact.
    fn match_counter_step(&self, editor: &Editor, id: LoopId, param: Value, next: Value) -> Option<Value> {
        let (Op::Binary(BinaryOp::Add), &[left, right]) = (editor[next].op, editor.get_operands(next)) else {
            return None;
        };
        let step = if left == param { right } else { left };
        ((left == param || right == param) && self.is_invariant(id, step) && is_exact_in_64_bits(editor, next))
            .then_some(step)
    }

    fn is_used_outside_loop(&self, editor: &Editor, value: Value) -> bool {
        let find_values = || {
            let mut values = EntitySet::new();
            for (id, block) in &editor.blocks {
                let operands =
                    editor.iter_non_debug_insts(id).flat_map(|inst| editor.get_operands(inst)).map(|&used| (used, id));
                let arguments =
                    block.edges.iter().flat_map(|edge| editor[edge.arguments].iter().map(|&used| (used, edge.target)));
                for (used, user) in operands.chain(arguments) {
                    let defining_loop =
                        self.defining_blocks[used].expand().and_then(|block| self.loops.get_loop(block));
                    let is_outside = |defining_loop| {
                        [id, user].iter().any(|&block| !self.loops.contains_block(defining_loop, block))
                    };
                    values.extend(defining_loop.is_some_and(is_outside).then_some(used));
                }
            }
            values
        };
        self.live_out_values.get_or_init(find_values).contains(value)
    }

    /// Returns the only block that enters the loop `id`, if it ends in a jump.
    pub fn get_preheader(&self, editor: &Editor, id: LoopId) -> Option<BlockId> {
        let mut entries = iter_entry_edges(self.cfg, self.loops, id);
        let from = entries.next().filter(|_| entries.next().is_none())?.from;
        (editor[editor[from].get_terminator()].op == Op::Jump).then_some(from)
    }

    /// Returns the header of each innermost loop, and the loop or the reason why it is not simple.
    pub fn find_simple_loops(&self, editor: &Editor) -> Vec<(BlockId, Result<SimpleLoop<'a>, &'static str>)> {
        let is_cold = find_cold_blocks(editor, self.cfg);
        let innermost_loops = self.loops.iter_loops().filter(|&id| self.loops[id].is_innermost);
        let analyse_loop = |id| {
            let header = self.loops[id].header;
            (header, if is_cold[header.index()] { Err("it is cold") } else { self.get_simple_loop(editor, id) })
        };
        innermost_loops.map(analyse_loop).collect()
    }

    fn get_simple_loop(&self, editor: &Editor, id: LoopId) -> Result<SimpleLoop<'a>, &'static str> {
        let mut back_edges = self.iter_back_edges(id);
        let back_edge = back_edges.next().filter(|_| back_edges.next().is_none()).ok_or("it has several back edges")?;
        let (preheader, blocks) =
            (self.get_preheader(editor, id).ok_or("it has no preheader")?, self.loops.get_blocks(id));
        let mut cost = 0;
        for inst in blocks.iter().flat_map(|&block| editor.iter_non_debug_insts(block)) {
            cost += estimate_cost(editor, inst);
            (cost <= MAX_SIMPLE_LOOP_COST && blocks.len() <= MAX_SIMPLE_LOOP_BLOCK_COUNT).ok_or("it is too large")?;
            let is_duplicable = match editor[inst].op {
                Op::Alloca { .. } | Op::IndirectBranch | Op::CallBranch(_) | Op::LandingPad { .. } => false,
                // Inline assembly may define a label, and a token cannot be a block parameter.
                Op::Call(call) | Op::Invoke(call) => {
                    matches!(editor[call].callee, Callee::Pointer | Callee::TargetIntrinsic(_))
                }
                _ => true,
            };
            is_duplicable.ok_or("it has an instruction that cannot be duplicated")?;
        }
        Ok(SimpleLoop { id, preheader, header: blocks[0], back_edge, blocks, cost })
    }

    /// Returns the only back edge and the only exit edge of the loop `id`, if they leave the same block and the exit
    /// block has no other predecessor.
    fn find_latch_exit(&self, editor: &Editor, id: LoopId) -> Option<(EdgeRef, EdgeRef)> {
        let (mut back_edges, mut exits) = (self.iter_back_edges(id), iter_exit_edges(editor, self.loops, id));
        let (back_edge, exit) = (back_edges.next()?, exits.next()?);
        let target = editor[exit.from].edges[exit.index as usize].target;
        (back_edge.from == exit.from
            && back_edges.chain(exits).next().is_none()
            && editor[editor[exit.from].get_terminator()].op == Op::Branch
            && self.cfg.predecessors.get_edges(target).len() == 1)
            .then_some((back_edge, exit))
    }

    fn is_in_every_iteration(&self, id: LoopId, block: BlockId) -> bool {
        self.iter_back_edges(id).all(|edge| self.cfg.dominates(block, edge.from))
    }

    pub fn iter_back_edges(&self, id: LoopId) -> impl Iterator<Item = EdgeRef> + use<'a> {
        let (edges, loops) = (self.cfg.predecessors.get_edges(self.loops[id].header), self.loops);
        edges.iter().copied().filter(move |edge| loops.contains_block(id, edge.from))
    }
}

fn is_hot_call(editor: &Editor, inst: Value) -> bool {
    editor.get_callee(inst).is_some() && !editor.get_call_flags(inst).contains(FunctionFlags::COLD)
}

/// Whether the arithmetic `inst` commutes with the sign extension of its operands to 64 bits.
fn is_exact_in_64_bits(editor: &Editor, inst: Value) -> bool {
    editor.get_type(inst) == Type::I64
        || editor.get_type(inst) == Type::I32 && editor[inst].flags.contains(NodeFlags::NO_SIGNED_WRAP)
}

fn iter_entry_edges(cfg: &DominatorTree, loops: &LoopInfo, id: LoopId) -> impl Iterator<Item = EdgeRef> {
    cfg.predecessors
        .get_edges(loops[id].header)
        .iter()
        .copied()
        .filter(move |edge| !loops.contains_block(id, edge.from))
}

fn iter_exit_edges(editor: &Editor, loops: &LoopInfo, id: LoopId) -> impl Iterator<Item = EdgeRef> {
    loops.get_blocks(id).iter().flat_map(move |&from| {
        let exits = (0..).zip(&editor[from].edges).filter(move |(_, edge)| !loops.contains_block(id, edge.target));
        exits.map(move |(index, _)| EdgeRef { from, index })
    })
}
