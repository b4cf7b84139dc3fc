//! Global value numbering (GVN): one forward pass that performs instruction folding, common subexpression elimination,
//! store-to-load forwarding and branch folding.
//!
//! Blocks are visited in reverse postorder, and blocks without a live incoming edge are skipped, so a folded branch
//! simplifies its successors in the same pass.

mod conditions;
mod load_elimination;
mod memory_dependence;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use llc_ir::cfg::{DominatorTree, reset_table};
use llc_ir::{BinaryOp, BlockId, Edge, FunctionFlags, NodeFlags, Op, Type, Value};

use self::conditions::{evaluate_icmp, evaluate_value};
use self::memory_dependence::{MemoryDependence, MemoryState};
use crate::alias_analysis::AliasAnalysis;
use crate::edges::get_taken_edge_index;
use crate::editor::Editor;
use crate::effects::Effect;
use crate::instcombine::DominatingCondition;

/// The maximum number of earlier users of an operand that are searched for an equivalent instruction.
const MAX_CSE_CANDIDATES: usize = 12;
/// The maximum number of incoming edges of a loop header whose counters are analysed.
const MAX_COUNTER_EDGE_COUNT: usize = 8;

#[derive(Clone, Copy)]
struct BlockInfo {
    visited: bool,
    /// The nearest dominator that is a loop header or follows a call.
    region_start: BlockId,
    has_call: bool,
    live_edge_count: u32,
    /// The source block of the last live incoming edge, and the condition that holds on that edge.
    last_incoming_edge: (BlockId, Option<DominatingCondition>),
    /// The index of the most recent entry of [`Gvn::conditions`] that holds in this block.
    condition_index: usize,
    /// The memory state at the end of the block, or `None` if the block is dead.
    memory: Option<MemoryState>,
}

#[derive(Clone, Copy, Default)]
struct ValueInfo {
    block: PackedOption<BlockId>,
    /// The head of the list of pure instructions whose first non-constant operand is this value, most recent first.
    last_user: PackedOption<Value>,
    previous_user: PackedOption<Value>,
    /// For a block parameter: the unique argument of its live incoming edges, or the parameter itself if the arguments
    /// differ.
    incoming: PackedOption<Value>,
    receives_undef: bool,
}

/// The current block and memory state.
struct Cursor<'a> {
    cfg: &'a DominatorTree,
    aliases: &'a mut AliasAnalysis,
    block: BlockId,
    memory: MemoryState,
    /// The memory state on entry, if the block has several live incoming edges and no back edge.
    join_state: Option<MemoryState>,
}

#[derive(Default)]
pub struct Gvn {
    blocks: Vec<BlockInfo>,
    values: SecondaryMap<Value, ValueInfo>,
    /// Each dominating condition, with the index of the enclosing condition.
    conditions: Vec<(DominatingCondition, usize)>,
    memory: MemoryDependence,
    changed_edges: bool,
}

impl Gvn {
    /// Returns whether any edge changed.
    pub fn run_on_function(&mut self, editor: &mut Editor, cfg: &DominatorTree, aliases: &mut AliasAnalysis) -> bool {
        aliases.analyse_function(editor, &cfg.order);
        let unvisited = BlockInfo {
            visited: false,
            region_start: BlockId::ENTRY,
            has_call: false,
            live_edge_count: 0,
            last_incoming_edge: (BlockId::ENTRY, None),
            condition_index: usize::MAX,
            memory: None,
        };
        reset_table(&mut self.blocks, editor.blocks.len(), unvisited);
        self.values.clear();
        self.values.resize(editor.nodes.len());
        self.conditions.clear();
        self.memory.clear();
        self.changed_edges = false;
        for &block in cfg.order.get_reverse_postorder() {
            if let Some(memory) = self.enter_block(editor, cfg, block) {
                let is_header =
                    cfg.predecessors.get_edges(block).iter().any(|edge| !self.blocks[edge.from.index()].visited);
                let dominator = cfg.get_immediate_dominator(block).map(|dominator| self.blocks[dominator.index()]);
                let info = &mut self.blocks[block.index()];
                info.region_start = dominator
                    .filter(|dominator| !is_header && !dominator.has_call)
                    .map_or(block, |dominator| dominator.region_start);
                let join_state = (info.live_edge_count > 1 && !is_header).then_some(memory);
                let mut cursor = Cursor { cfg, aliases, block, memory, join_state };
                editor.rewrite_block(block, |editor, inst| self.visit_instruction(editor, &mut cursor, inst));
                self.blocks[block.index()].memory = Some(cursor.memory);
                self.exit_block(editor, block);
            }
            self.blocks[block.index()].visited = true;
        }
        editor.apply_replacements();
        self.changed_edges
    }

    /// Merges the state of the incoming edges of `block`. Returns `None` if `block` is dead.
    fn enter_block(&mut self, editor: &mut Editor, cfg: &DominatorTree, block: BlockId) -> Option<MemoryState> {
        for &param in &editor[block].params {
            self.values[param].block = block.into();
        }
        let Some(dominator) = cfg.get_immediate_dominator(block) else { return Some(MemoryState::UNKNOWN) };
        let edges = cfg.predecessors.get_edges(block);
        let BlockInfo { live_edge_count, last_incoming_edge: (from, edge_condition), .. } = self.blocks[block.index()];
        let mut unvisited_edges = edges.iter().filter(|edge| !self.blocks[edge.from.index()].visited).peekable();
        if unvisited_edges.peek().is_some() {
            let is_live = live_edge_count > 0 || unvisited_edges.any(|edge| !cfg.dominates(block, edge.from));
            self.blocks[block.index()].condition_index = self.blocks[dominator.index()].condition_index;
            self.mark_non_negative_counters(editor, cfg, block);
            return is_live.then_some(MemoryState::UNKNOWN);
        }
        if live_edge_count == 0 {
            return None;
        }
        self.resolve_params(editor, cfg, block);
        if live_edge_count == 1 {
            let mut condition_index = self.blocks[from.index()].condition_index;
            if let Some(edge_condition) = edge_condition {
                self.conditions.push((edge_condition, condition_index));
                condition_index = self.conditions.len() - 1;
            }
            self.blocks[block.index()].condition_index = condition_index;
            return self.blocks[from.index()].memory;
        }
        let BlockInfo { condition_index, memory, .. } = self.blocks[dominator.index()];
        self.blocks[block.index()].condition_index = condition_index;
        let dominator_state = memory.unwrap_or(MemoryState::UNKNOWN);
        let predecessor_states = edges.iter().filter_map(|edge| self.blocks[edge.from.index()].memory);
        Some(predecessor_states.fold(dominator_state, |merged, predecessor_state| {
            self.memory.merge_path(merged, dominator_state, predecessor_state)
        }))
    }

    /// Marks the parameters of `header` that start at a non-negative value and only increase, without overflow.
    fn mark_non_negative_counters(&self, editor: &mut Editor, cfg: &DominatorTree, header: BlockId) {
        let edges = cfg.predecessors.get_edges(header);
        for index in (0..editor[header].params.len()).filter(|_| edges.len() <= MAX_COUNTER_EDGE_COUNT) {
            let param = editor[header].params[index];
            let is_increment = |next: Value| match (editor[next].op, editor.get_operands(next)) {
                (Op::Binary(BinaryOp::Add), &[counter, step]) => {
                    counter == param
                        && editor[next].flags.contains(NodeFlags::NO_SIGNED_WRAP)
                        && editor.is_known_non_negative(step)
                }
                _ => next == param,
            };
            let ValueInfo { incoming, receives_undef, .. } = self.values[param];
            let mut back_edges = edges.iter().filter(|edge| !self.blocks[edge.from.index()].visited);
            if !receives_undef
                && back_edges.all(|&edge| is_increment(editor.get_edge_arguments(edge)[index]))
                && incoming.expand().is_some_and(|initial_value| editor.is_known_non_negative(initial_value))
            {
                editor[param].flags |= NodeFlags::NON_NEGATIVE;
            }
        }
    }

    fn resolve_params(&mut self, editor: &mut Editor, cfg: &DominatorTree, block: BlockId) {
        for index in 0..editor[block].params.len() {
            let param = editor[block].params[index];
            let ValueInfo { incoming, receives_undef, .. } = self.values[param];
            let value = incoming.expand().unwrap_or_else(|| editor.get_undef(editor.get_type(param)));
            let is_available = || {
                let defining_block = self.values[value].block.expand();
                editor[value].is_constant()
                    || defining_block.is_some_and(|defining_block| cfg.dominates(defining_block, block))
            };
            if value != param && (!receives_undef || is_available()) {
                editor.replace_all_uses(param, value);
            }
        }
    }

    #[inline]
    fn visit_instruction(&mut self, editor: &mut Editor, cursor: &mut Cursor, inst: Value) {
        let Cursor { cfg, block, .. } = *cursor;
        editor.resolve_values(editor[inst].operands);
        if !matches!(editor[inst].op, Op::Debug(_)) {
            self.resolve_selects(editor, editor[inst].operands, block, None);
        }
        let effect = editor.get_effect(inst);
        if effect == Effect::Writes {
            self.blocks[block.index()].has_call |= editor[inst].op.as_call().is_some();
            if self.process_write(editor, cursor, inst) {
                editor.append_instruction(inst);
            }
            // The result of an `invoke` is not available on every outgoing edge.
            self.values[inst].block = (!editor[inst].op.is_terminator()).then_some(block).into();
            return;
        }
        let emitted_count = editor.get_emitted_instructions().len();
        let folded = editor.fold_instruction(inst).or_else(|| match editor[inst].op {
            Op::Load(_) => self.forward_load(editor, cursor, inst),
            _ => None,
        });
        // The instructions emitted by folding may themselves be redundant. DCE removes those that are.
        for index in emitted_count..editor.get_emitted_instructions().len() {
            let new_inst = editor.get_emitted_instructions()[index];
            editor.resolve_values(editor[new_inst].operands);
            self.values[new_inst].block = block.into();
            if let Some(equivalent) = self.find_redundant_value(editor, cfg, block, new_inst) {
                editor.replace_all_uses(new_inst, equivalent);
            }
        }
        let replacement = match folded {
            None => self.find_redundant_value(editor, cfg, block, inst),
            Some(value) => Some(editor.resolve_value(value)),
        };
        match replacement {
            Some(value) => editor.replace_all_uses(inst, value),
            None => {
                self.infer_no_signed_wrap(editor, block, inst);
                self.values[inst].block = block.into();
                editor.append_instruction(inst);
            }
        }
    }

    #[inline]
    fn find_redundant_value(
        &mut self,
        editor: &mut Editor,
        cfg: &DominatorTree,
        block: BlockId,
        inst: Value,
    ) -> Option<Value> {
        if editor.get_effect(inst) >= Effect::Reads {
            return None;
        }
        let known_result = evaluate_icmp(editor, self.iter_dominating_conditions(block), inst);
        let known_result = known_result.map(|result| editor.get_bool(result));
        known_result.or_else(|| self.find_equivalent(editor, cfg, block, inst))
    }

    /// Returns a dominating instruction equivalent to `inst`. If there is none, records `inst` as a candidate.
    fn find_equivalent(
        &mut self,
        editor: &mut Editor,
        cfg: &DominatorTree,
        block: BlockId,
        inst: Value,
    ) -> Option<Value> {
        let key = editor.get_operands(inst).iter().copied().find(|&operand| !editor[operand].is_constant())?;
        let last_user = self.values[key].last_user;
        // Recomputing a cheap value costs less than keeping it in a register across a call or a loop.
        let is_profitable = |defining_block: BlockId| {
            self.blocks[defining_block.index()].region_start == self.blocks[block.index()].region_start
                || !editor.is_cheap_to_speculate(inst)
        };
        let is_usable = |user: Value| {
            self.values[user]
                .block
                .expand()
                .is_some_and(|defining_block| is_profitable(defining_block) && cfg.dominates(defining_block, block))
        };
        let equivalent = std::iter::successors(last_user.expand(), |&user| self.values[user].previous_user.expand())
            .take(MAX_CSE_CANDIDATES)
            .find(|&user| is_identical_instruction(editor, user, inst) && is_usable(user));
        match equivalent {
            Some(equivalent) => editor[equivalent].flags = editor[equivalent].flags & editor[inst].flags,
            None => (self.values[inst].previous_user, self.values[key].last_user) = (last_user, inst.into()),
        }
        equivalent
    }

    /// Folds the terminator of `block`, and propagates its edge arguments and conditions to the successors.
    fn exit_block(&mut self, editor: &mut Editor, block: BlockId) {
        self.fold_terminator(editor, block);
        for index in 0..editor[block].edges.len() {
            let Edge { target, arguments, .. } = editor[block].edges[index];
            editor.resolve_values(arguments);
            let edge_condition = editor.get_edge_condition(block, index);
            self.resolve_selects(editor, arguments, block, edge_condition);
            let info = &mut self.blocks[target.index()];
            info.live_edge_count += 1;
            info.last_incoming_edge = (block, edge_condition);
            for (&param, &argument) in editor[target].params.iter().zip(&editor[arguments]) {
                let info = &mut self.values[param];
                match info.incoming.expand() {
                    _ if editor.is_undef(argument) => info.receives_undef = true,
                    Some(previous_argument) if previous_argument != argument => info.incoming = param.into(),
                    _ => info.incoming = argument.into(),
                }
            }
        }
    }

    fn fold_terminator(&mut self, editor: &mut Editor, block: BlockId) {
        let terminator = editor[block].get_terminator();
        match editor[terminator].op {
            Op::Branch | Op::Switch => self.fold_branch(editor, block, terminator),
            Op::Invoke(call)
                if editor.get_callee(terminator).is_some()
                    && (editor.get_call_flags(terminator).contains(FunctionFlags::NO_UNWIND)
                        || is_empty_cleanup(editor, editor[block].edges[1].target)) =>
            {
                editor[terminator].op = Op::Call(call);
                let jump = editor.create_instruction(Op::Jump, Type::VOID, &[]);
                editor[block].insts.push(jump);
                editor[block].edges.truncate(1);
                self.changed_edges = true;
            }
            _ => {}
        }
    }

    fn fold_branch(&mut self, editor: &mut Editor, block: BlockId, terminator: Value) {
        let mut condition = editor.get_operand(terminator, 0);
        if let Some(inverted) = editor.match_not(condition).filter(|_| editor[terminator].op == Op::Branch) {
            condition = inverted;
            editor.replace_instruction(terminator, Op::Branch, &[condition]);
            editor[block].edges.swap(0, 1);
            self.changed_edges = true;
        }
        let conditions = self.iter_dominating_conditions(block);
        if let Some(bits) = editor.get_int_constant(condition).or_else(|| evaluate_value(editor, conditions, condition))
        {
            let edge = editor[block].edges[get_taken_edge_index(editor, terminator, bits)];
            editor.replace_with_jump(block, edge);
            self.changed_edges = true;
        }
    }
}

fn is_identical_instruction(editor: &Editor, first: Value, second: Value) -> bool {
    let same_op = match (editor[first].op, editor[second].op) {
        (Op::ExtractValue(a), Op::ExtractValue(b))
        | (Op::InsertValue(a), Op::InsertValue(b))
        | (Op::Shuffle(a), Op::Shuffle(b)) => editor[a] == editor[b],
        (a, b) => a == b,
    };
    same_op
        && editor.get_type(first) == editor.get_type(second)
        && editor.get_operands(first) == editor.get_operands(second)
}

/// Whether the landing pad `block` only resumes unwinding.
fn is_empty_cleanup(editor: &Editor, block: BlockId) -> bool {
    let mut insts = editor.iter_non_debug_insts(block).filter(|&inst| !editor.is_lifetime_marker(inst));
    let (Some(pad), Some(resume)) = (insts.next(), insts.next()) else { return false };
    editor[resume].op == Op::Resume && editor.get_operands(resume) == [pad] && editor.get_operands(pad).is_empty()
}
