//! Duplicates blocks within a function, and restores SSA form afterwards.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llc_ir::cfg::DominatorTree;
use llc_ir::{Block, BlockId, Op, Value, ValueRange};
use smallvec::SmallVec;

use crate::editor::Editor;
use crate::ssa::{SsaBuilder, Variable};

/// The state of a value whose defining block has been cloned.
#[derive(Clone, Copy, Default)]
struct ClonedValueInfo {
    defining_block: PackedOption<BlockId>,
    latest_clone: PackedOption<Value>,
    variable: PackedOption<Variable>,
}

#[derive(Default)]
pub struct BlockDuplicator {
    originals: SecondaryMap<Value, ClonedValueInfo>,
    /// Tuples of an original value, a clone of its block, and the clone of the value in that block.
    clones: Vec<(Value, BlockId, Value)>,
}

impl BlockDuplicator {
    pub fn begin_function(&mut self, editor: &Editor) {
        self.originals.clear();
        self.originals.resize(editor.nodes.len());
        self.clones.clear();
    }

    /// Records that `copy` defines the value `original` of `original_block` at the end of `block`.
    fn record_definition(&mut self, (original, original_block): (Value, BlockId), block: BlockId, copy: Value) {
        self.originals[original] =
            ClonedValueInfo { defining_block: original_block.into(), latest_clone: copy.into(), variable: None.into() };
        self.clones.push((original, block, copy));
    }

    /// Clones `blocks`, and redirects the edges between the clones to the clones. Returns the clones in the same order.
    pub fn clone_blocks(&mut self, editor: &mut Editor, blocks: &[BlockId]) -> Vec<BlockId> {
        let copies: Vec<BlockId> = blocks.iter().map(|&block| self.clone_block(editor, block, None)).collect();
        for &copy in &copies {
            for edge in &mut editor[copy].edges {
                edge.target =
                    blocks.iter().position(|&block| block == edge.target).map_or(edge.target, |index| copies[index]);
            }
        }
        copies
    }

    /// If `taken_edge` is set, the clone ends in a jump along that edge.
    pub fn clone_block(&mut self, editor: &mut Editor, block: BlockId, taken_edge: Option<usize>) -> BlockId {
        let copy = editor.blocks.push(Block::default());
        let Block { mut params, mut insts, mut edges } = editor[block].clone();
        for value in params.iter_mut().chain(&mut insts) {
            let original = std::mem::replace(value, editor.clone_node(*value));
            self.remap_values(editor, block, editor[*value].operands);
            if let Op::Call(call) | Op::Invoke(call) = &mut editor.body.nodes[*value].op {
                *call = editor.body.calls.push(editor.body.calls[*call].clone());
            }
            self.record_definition((original, block), copy, *value);
        }
        if let Some(taken_edge) = taken_edge {
            edges = SmallVec::from(&[edges[taken_edge]]);
        }
        for edge in &mut edges {
            *edge = editor.copy_edge(*edge);
            self.remap_values(editor, block, edge.arguments);
        }
        editor[copy] = Block { params, insts, edges };
        if taken_edge.is_some() {
            editor.replace_with_jump(copy, editor[copy].edges[0]);
        }
        copy
    }

    fn remap_values(&self, editor: &mut Editor, block: BlockId, values: ValueRange) {
        for value in &mut editor[values] {
            let ClonedValueInfo { defining_block, latest_clone, .. } = self.originals[*value];
            *value = latest_clone.expand().filter(|_| defining_block == block.into()).unwrap_or(*value);
        }
    }

    /// Restores SSA form: each value of a cloned block now has several definitions, so its uses in other blocks are
    /// rewritten as variable reads. Recomputes `cfg`.
    pub fn update_ssa(&mut self, editor: &mut Editor, cfg: &mut DominatorTree, ssa: &mut SsaBuilder) {
        cfg.compute_tree(editor);
        ssa.begin_function(editor, cfg);
        for &(original, block, copy) in &self.clones {
            let ClonedValueInfo { defining_block, variable, .. } = &mut self.originals[original];
            let ssa_variable = variable.expand().unwrap_or_else(|| {
                let new_variable = ssa.declare_variable(editor.get_type(original));
                ssa.write_variable(new_variable, defining_block.expect("cloned value has no defining block"), original);
                new_variable
            });
            ssa.write_variable(ssa_variable, block, copy);
            *variable = ssa_variable.into();
        }
        for &block in cfg.order.get_reverse_postorder() {
            for index in 0..editor[block].insts.len() {
                let inst = editor[block].insts[index];
                let is_debug_record = matches!(editor[inst].op, Op::Debug(_));
                self.read_variables(editor, ssa, block, editor[inst].operands, is_debug_record);
            }
            for index in 0..editor[block].edges.len() {
                self.read_variables(editor, ssa, block, editor[block].edges[index].arguments, false);
            }
        }
        ssa.resolve_reads(editor, cfg);
    }

    #[inline]
    fn read_variables(
        &self,
        editor: &mut Editor,
        ssa: &mut SsaBuilder,
        block: BlockId,
        values: ValueRange,
        is_debug_record: bool,
    ) {
        for pool_index in values.range() {
            let value = editor.value_pool[pool_index];
            let ClonedValueInfo { defining_block, variable, .. } = self.originals[value];
            if let Some(variable) = variable.expand().filter(|_| defining_block != block.into()) {
                // A debug record must not cause a block parameter to be inserted.
                editor.value_pool[pool_index] = if is_debug_record {
                    editor.get_undef(editor.get_type(value))
                } else {
                    ssa.read_variable(editor, variable, block)
                };
            }
        }
    }
}
