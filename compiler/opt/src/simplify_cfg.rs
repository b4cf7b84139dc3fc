//! CFG simplification: bypasses empty blocks, removes redundant edges, merges straight-line blocks and removes
//! unreachable blocks.

use std::mem;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use llc_ir::cfg::{BlockOrder, Predecessors, reset_table};
use llc_ir::{Block, BlockId, Edge, IntPredicate, Op, TailCallKind, Type, Value};

use crate::editor::Editor;
use crate::if_conversion::convert_branch_to_select;

/// An empty block is kept if bypassing it would copy more than this number of edge arguments.
const MAX_COPIED_ARGUMENTS: usize = 12;
/// The maximum number of empty blocks that one edge bypasses. Most chains already have length one when visited.
const MAX_BYPASSED_BLOCKS: usize = 3;

#[derive(Default)]
pub struct SimplifyCfg {
    is_forwarding_block: Vec<bool>,
    /// For each bypassed block, the block that most recently received its debug records.
    record_destinations: Vec<Option<BlockId>>,
    moved_records: Vec<(BlockId, Value)>,
    /// The number of incoming edges of each block; 0 for a removed block.
    predecessor_counts: Vec<u32>,
    new_ids: Vec<BlockId>,
}

impl SimplifyCfg {
    /// If `preserve_source_lines` is set, every source line retains an instruction. Invalidates `order`.
    pub fn run_on_function(
        &mut self,
        editor: &mut Editor,
        order: &mut BlockOrder,
        predecessors: &Predecessors,
        use_counts: &SecondaryMap<Value, u32>,
        preserve_source_lines: bool,
    ) {
        if editor.blocks.len() == 1 {
            return;
        }
        self.find_forwarding_blocks(editor, order, predecessors, use_counts, preserve_source_lines);
        for &block in order.get_reverse_postorder().iter().rev() {
            self.bypass_forwarding_blocks(editor, block);
            if !preserve_source_lines {
                prune_edges(editor, block);
                duplicate_return_for_tail_call(editor, block);
            }
        }
        editor.prepend_instructions(&mut self.moved_records);
        order.compute_order(editor);
        reset_table(&mut self.predecessor_counts, editor.blocks.len(), 0);
        self.predecessor_counts[BlockId::ENTRY.index()] = 1;
        for edge in order.get_reverse_postorder().iter().flat_map(|&block| &editor[block].edges) {
            self.predecessor_counts[edge.target.index()] += 1;
        }
        for &block in order.get_reverse_postorder() {
            while self.predecessor_counts[block.index()] > 0
                && (self.merge_successor(editor, block, preserve_source_lines)
                    || !preserve_source_lines && convert_branch_to_select(editor, block, &mut self.predecessor_counts))
            {
            }
        }
        editor.apply_replacements();
        self.renumber_blocks(editor);
    }

    fn find_forwarding_blocks(
        &mut self,
        editor: &Editor,
        order: &BlockOrder,
        predecessors: &Predecessors,
        use_counts: &SecondaryMap<Value, u32>,
        preserve_source_lines: bool,
    ) {
        reset_table(&mut self.is_forwarding_block, editor.blocks.len(), false);
        reset_table(&mut self.record_destinations, editor.blocks.len(), None);
        for &block in order.get_reverse_postorder() {
            let Some(jump) = match_single_instruction(editor, block, Op::Jump) else { continue };
            let Edge { target, arguments, .. } = editor[block].edges[0];
            let (arguments, params) = (&editor[arguments], &editor[block].params);
            let is_only_forwarded = |&param: &Value| {
                arguments.iter().filter(|&&argument| argument == param).count() == use_counts[param] as usize
            };
            let extra_copies = predecessors.get_edges(block).len().saturating_sub(1) * arguments.len();
            self.is_forwarding_block[block.index()] = predecessors.get_edges(target).len() > 1
                && extra_copies.max(params.len()) <= MAX_COPIED_ARGUMENTS
                && params.iter().all(is_only_forwarded)
                && !(preserve_source_lines
                    && (editor[jump].location.metadata.is_some() || editor[block].insts.len() > 1));
        }
    }

    fn bypass_forwarding_blocks(&mut self, editor: &mut Editor, block: BlockId) {
        if matches!(editor[editor[block].get_terminator()].op, Op::IndirectBranch | Op::CallBranch(_)) {
            return;
        }
        for index in 0..editor[block].edges.len() {
            let mut bypassed_blocks = [None; MAX_BYPASSED_BLOCKS];
            let mut edge = editor[block].edges[index];
            for bypassed_block in &mut bypassed_blocks {
                if !self.is_forwarding_block[edge.target.index()] || edge.target == block {
                    break;
                }
                *bypassed_block = Some(edge.target);
                let forwarded_edge = editor[edge.target].edges[0];
                let forwarded_edge = editor.copy_edge(forwarded_edge);
                for pool_index in forwarded_edge.arguments.range() {
                    editor.value_pool[pool_index] = editor.translate_phi(edge, editor.value_pool[pool_index]);
                }
                edge = Edge { unlikely: edge.unlikely, ..forwarded_edge };
            }
            editor[block].edges[index] = edge;
            for empty_block in bypassed_blocks.into_iter().flatten() {
                if self.record_destinations[empty_block.index()].replace(edge.target) != Some(edge.target) {
                    for inst_index in 0..editor[empty_block].insts.len() - 1 {
                        let record = editor.invalidate_debug_record(editor[empty_block].insts[inst_index]);
                        self.moved_records.extend(record.map(|record| (edge.target, record)));
                    }
                }
            }
        }
    }

    /// Merges the jump target of `block` into `block` if it has no other predecessor. Returns whether it was merged.
    fn merge_successor(&mut self, editor: &mut Editor, block: BlockId, preserve_source_lines: bool) -> bool {
        let jump = editor[block].get_terminator();
        let (Op::Jump, &[edge]) = (editor[jump].op, &editor[block].edges[..]) else { return false };
        let is_only_inst_of_line =
            || editor[jump].location.metadata.is_some() && match_single_instruction(editor, block, Op::Jump).is_some();
        if self.predecessor_counts[edge.target.index()] != 1 || preserve_source_lines && is_only_inst_of_line() {
            return false;
        }
        let successor = mem::take(&mut editor[edge.target]);
        for (index, &param) in successor.params.iter().enumerate() {
            let argument = editor[edge.arguments][index];
            editor.replace_all_uses(param, argument);
        }
        let Block { insts, edges, .. } = &mut editor[block];
        insts.pop();
        insts.extend(successor.insts);
        *edges = successor.edges;
        self.predecessor_counts[edge.target.index()] = 0;
        true
    }

    fn renumber_blocks(&mut self, editor: &mut Editor) {
        if !self.predecessor_counts.contains(&0) {
            return;
        }
        self.new_ids.clear();
        self.new_ids.extend(self.predecessor_counts.iter().scan(0, |retained_count, &predecessor_count| {
            let id = BlockId::new(*retained_count);
            *retained_count += usize::from(predecessor_count > 0);
            Some(id)
        }));
        let mut blocks: Vec<Block> = mem::take(&mut editor.blocks).into();
        let mut predecessor_counts = self.predecessor_counts.iter();
        blocks.retain(|_| predecessor_counts.next() != Some(&0));
        for edge in blocks.iter_mut().flat_map(|block| &mut block.edges) {
            edge.target = self.new_ids[edge.target.index()];
        }
        editor.blocks = PrimaryMap::from(blocks);
    }
}

/// Returns the terminator of `block` if it is `op` and is the only non-debug instruction.
fn match_single_instruction(editor: &Editor, block: BlockId, op: Op) -> Option<Value> {
    let terminator = editor[block].get_terminator();
    (editor[terminator].op == op && editor.iter_non_debug_insts(block).nth_back(1).is_none()).then_some(terminator)
}

/// Removes the branch or switch edges that lead to `unreachable` or duplicate the default edge.
fn prune_edges(editor: &mut Editor, block: BlockId) {
    let terminator = editor[block].get_terminator();
    let op = editor[terminator].op;
    if !matches!(op, Op::Branch | Op::Switch) {
        return;
    }
    let is_feasible =
        |editor: &Editor, edge: Edge| match_single_instruction(editor, edge.target, Op::Unreachable).is_none();
    let mut edges = mem::take(&mut editor[block].edges);
    let mut operands = editor[terminator].operands;
    let mut default = edges[0];
    if !is_feasible(editor, default) {
        default = edges.iter().copied().rfind(|&edge| is_feasible(editor, edge)).unwrap_or(default);
    }
    let mut retained_count = 1;
    for index in 1..edges.len() {
        let edge = edges[index];
        if edge.target == default.target && editor[edge.arguments] == editor[default.arguments] {
            default.unlikely &= edge.unlikely;
        } else if is_feasible(editor, edge) {
            edges[retained_count] = edge;
            if op == Op::Switch {
                editor[operands][retained_count] = editor[operands][index];
            }
            retained_count += 1;
        }
    }
    edges[0] = default;
    edges.truncate(retained_count);
    editor[block].edges = edges;
    match (op, retained_count) {
        (_, 1) => editor.replace_with_jump(block, default),
        (Op::Switch, 2) => {
            editor.set_location_from(terminator);
            let condition = editor.emit_icmp(IntPredicate::Ne, editor[operands][0], editor[operands][1]);
            editor.replace_instruction(terminator, Op::Branch, &[condition]);
            editor[block].insts.pop();
            editor.append_instruction(terminator);
            editor.finish_block(block);
        }
        (Op::Switch, _) => {
            operands.len = retained_count as u32;
            editor[terminator].operands = operands;
        }
        _ => {}
    }
}

/// Duplicates a successor's single `ret` into `block` if `block` ends in a `tail` call, to enable tail call
/// optimisation.
pub fn duplicate_return_for_tail_call(editor: &mut Editor, block: BlockId) {
    let jump = editor[block].get_terminator();
    let (Op::Jump, &[edge]) = (editor[jump].op, &editor[block].edges[..]) else { return };
    let Some(return_inst) = match_single_instruction(editor, edge.target, Op::Return) else { return };
    let Some(last) = editor.iter_non_debug_insts(block).nth_back(1) else { return };
    let result = editor.get_operands(return_inst).first().map(|&result| editor.translate_phi(edge, result));
    if matches!(editor[last].op, Op::Call(call) if editor[call].tail == TailCallKind::Tail)
        && (result == Some(last) || result.is_none() && editor.get_type(last) == Type::VOID)
    {
        editor.replace_instruction(jump, Op::Return, result.as_slice());
        editor[block].edges.clear();
    }
}
