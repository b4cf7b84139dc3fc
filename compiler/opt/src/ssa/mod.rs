//! SSA construction: converts variable reads and writes to SSA values.
//!
//! Block parameters are inserted on the iterated dominance frontier of a variable's writes, but only where a read
//! reaches them. Dead variables therefore get no parameters, and no variable requires a traversal of the whole
//! function. The frontier is computed only over the range that the reads require, which keeps long branch chains
//! linear.

mod frontiers;

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use llc_ir::cfg::{DominatorTree, reset_table};
use llc_ir::{BlockId, Body, Op, Type, Value};

use self::frontiers::DominanceFrontiers;
use crate::editor::Editor;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Variable(u32);
entity_impl!(Variable);

/// The sentinel index that terminates a linked list.
const LIST_END: u32 = u32::MAX;

struct VariableInfo {
    ty: Type,
    /// The head of the list of live-out values, one per block that writes the variable.
    writes: u32,
    /// The head of the list of live-in placeholders, one per block that reads the variable before writing it.
    reads: u32,
}

#[derive(Clone, Copy)]
struct AccessNode {
    block: BlockId,
    value: Value,
    next: u32,
}

/// Per-block state. Each field is valid only for the variable stored in it.
#[derive(Clone, Copy, Default)]
struct BlockState {
    on_frontier: Option<Variable>,
    live_in: Option<(Variable, Value)>,
    live_out: Option<(Variable, Value)>,
}

#[derive(Clone, Copy)]
pub struct NewParam {
    pub block: BlockId,
    pub variable: Variable,
    pub value: Value,
    /// The index of its first argument in `SsaBuilder::arguments`. There is one argument per predecessor.
    first_argument_index: usize,
}

#[derive(Default)]
pub struct SsaBuilder {
    variables: PrimaryMap<Variable, VariableInfo>,
    access_nodes: Vec<AccessNode>,
    frontiers: DominanceFrontiers,
    /// The RPO index range in which the current variable's frontier is marked. Frontier blocks outside it are deferred
    /// in `outside_window`.
    window: Range<u32>,
    is_window_widened: bool,
    outside_window: Vec<BlockId>,
    block_states: Vec<BlockState>,
    stack: Vec<BlockId>,
    params: Vec<NewParam>,
    arguments: Vec<Value>,
}

impl SsaBuilder {
    pub fn begin_function(&mut self, body: &Body, cfg: &DominatorTree) {
        self.variables.clear();
        self.access_nodes.clear();
        self.frontiers.compute_frontiers(body, cfg);
    }

    pub fn declare_variable(&mut self, ty: Type) -> Variable {
        self.variables.push(VariableInfo { ty, writes: LIST_END, reads: LIST_END })
    }

    /// The reads and writes of one block must be recorded consecutively, in program order.
    pub fn write_variable(&mut self, variable: Variable, block: BlockId, value: Value) {
        let head = &mut self.variables[variable].writes;
        match self.access_nodes.get_mut(*head as usize) {
            Some(node) if node.block == block => node.value = value,
            _ => push_access_node(&mut self.access_nodes, head, block, value),
        }
    }

    pub fn read_variable(&mut self, editor: &mut Editor, variable: Variable, block: BlockId) -> Value {
        let variable_info = &mut self.variables[variable];
        for head in [variable_info.writes, variable_info.reads] {
            if let Some(node) = self.access_nodes.get(head as usize).filter(|node| node.block == block) {
                return node.value;
            }
        }
        let placeholder = editor.add_node(Op::Param, variable_info.ty, &[]);
        push_access_node(&mut self.access_nodes, &mut variable_info.reads, block, placeholder);
        placeholder
    }

    /// Resolves every read to its reaching definition, and returns the inserted block parameters.
    pub fn resolve_reads(&mut self, editor: &mut Editor, cfg: &DominatorTree) -> &[NewParam] {
        reset_table(&mut self.block_states, editor.blocks.len(), BlockState::default());
        self.params.clear();
        self.arguments.clear();
        for variable in self.variables.keys() {
            if self.variables[variable].reads != LIST_END && !self.resolve_single_write(editor, cfg, variable) {
                self.resolve_variable(editor, cfg, variable);
            }
        }
        self.params.sort_by_key(|param| param.block);
        for params in self.params.chunk_by(|a, b| a.block == b.block) {
            let block = params[0].block;
            editor[block].params.extend(params.iter().map(|param| param.value));
            for (predecessor_index, edge) in cfg.predecessors.get_edges(block).iter().enumerate() {
                let mut arguments = editor[edge.from].edges[edge.index as usize].arguments;
                arguments = editor.copy_values(arguments);
                editor
                    .value_pool
                    .extend(params.iter().map(|param| self.arguments[param.first_argument_index + predecessor_index]));
                arguments.len += params.len() as u32;
                editor[edge.from].edges[edge.index as usize].arguments = arguments;
            }
        }
        editor.apply_replacements();
        &self.params
    }

    /// Fast path: the last write is strictly dominated by all other writes and strictly dominates every read. Returns
    /// whether it applied.
    fn resolve_single_write(&self, editor: &mut Editor, cfg: &DominatorTree, variable: Variable) -> bool {
        let VariableInfo { writes, reads, .. } = self.variables[variable];
        let mut writes = iter_access_list(&self.access_nodes, writes);
        let Some(last) = writes.next() else { return false };
        let strictly_dominates = |first: AccessNode, second: AccessNode| {
            first.block != second.block && cfg.dominates(first.block, second.block)
        };
        let applies = writes.all(|write| strictly_dominates(write, last))
            && iter_access_list(&self.access_nodes, reads).all(|read| strictly_dominates(last, read));
        if applies {
            iter_access_list(&self.access_nodes, reads)
                .for_each(|read| editor.replace_all_uses(read.value, last.value));
        }
        applies
    }

    fn resolve_variable(&mut self, editor: &mut Editor, cfg: &DominatorTree, variable: Variable) {
        self.mark_writes(variable);
        let mut next_param_index = self.params.len();
        let mut next = self.variables[variable].reads;
        while let Some(&read) = self.access_nodes.get(next as usize) {
            let value = self.find_live_in_value(editor, cfg, variable, read.block);
            editor.replace_all_uses(read.value, value);
            next = read.next;
        }
        while let Some(param) = self.params.get_mut(next_param_index) {
            param.first_argument_index = self.arguments.len();
            for edge in cfg.predecessors.get_edges(param.block) {
                let argument = get_cached_value(self.block_states[edge.from.index()].live_out, variable)
                    .unwrap_or_else(|| self.find_live_in_value(editor, cfg, variable, edge.from));
                self.arguments.push(argument);
            }
            next_param_index += 1;
        }
    }

    /// Marks the writes of `variable`, and their iterated dominance frontier from the first write to the last read.
    fn mark_writes(&mut self, variable: Variable) {
        let VariableInfo { writes, reads, .. } = self.variables[variable];
        let get_rpo_index = |node: AccessNode| self.frontiers.get_rpo_index(node.block);
        let last = iter_access_list(&self.access_nodes, reads).map(get_rpo_index).fold(0, u32::max);
        let first = iter_access_list(&self.access_nodes, writes).map(get_rpo_index).fold(last, u32::min);
        (self.window, self.is_window_widened) = (first..self.frontiers.find_loop_end(first + 1, last) + 1, false);
        self.outside_window.clear();
        for write in iter_access_list(&self.access_nodes, writes) {
            self.block_states[write.block.index()].live_out = Some((variable, write.value));
            self.stack.push(write.block);
        }
        self.mark_frontier(variable);
    }

    /// Extends `window` over the enclosing loops. Required when a read is not dominated by a write in the window, so
    /// values may arrive through back edges.
    fn widen_window(&mut self, variable: Variable) {
        self.is_window_widened = true;
        if !self.frontiers.is_complete {
            self.window.start = 0;
        }
        self.window.end = self.frontiers.get_outermost_loop_end(self.window.end - 1) + 1;
        self.stack.clear();
        self.stack.append(&mut self.outside_window);
        self.mark_frontier(variable);
    }

    /// Marks the iterated dominance frontier of the blocks in `stack`.
    fn mark_frontier(&mut self, variable: Variable) {
        while let Some(block) = self.stack.pop() {
            let rpo_index = self.frontiers.get_rpo_index(block);
            if rpo_index >= self.window.end || rpo_index < self.window.start && !self.is_window_widened {
                self.outside_window.push(block);
                continue;
            }
            self.window.start = self.window.start.min(rpo_index);
            for join in self.frontiers.iter_frontier(block) {
                if self.block_states[join.index()].on_frontier.replace(variable) != Some(variable) {
                    self.stack.push(join);
                }
            }
        }
    }

    fn find_live_in_value(
        &mut self,
        editor: &mut Editor,
        cfg: &DominatorTree,
        variable: Variable,
        mut block: BlockId,
    ) -> Value {
        let (ty, start) = (self.variables[variable].ty, block);
        let value = loop {
            if self.frontiers.get_rpo_index(block) <= self.window.start && !self.is_window_widened {
                self.widen_window(variable);
                block = start;
            }
            let block_state = self.block_states[block.index()];
            if let Some(value) = get_cached_value(block_state.live_in, variable) {
                break value;
            }
            self.stack.push(block);
            let is_join = || cfg.predecessors.get_edges(block).len() > 1;
            if block_state.on_frontier == Some(variable) || !self.frontiers.is_complete && is_join() {
                let value = editor.add_node(Op::Param, ty, &[]);
                self.params.push(NewParam { block, variable, value, first_argument_index: 0 });
                break value;
            }
            let may_have_definition = self.frontiers.get_rpo_index(block) > self.window.start;
            match cfg.get_immediate_dominator(block).filter(|_| may_have_definition) {
                Some(dominator) => block = dominator,
                None => break editor.get_undef(ty),
            }
            if let Some(value) = get_cached_value(self.block_states[block.index()].live_out, variable) {
                break value;
            }
        };
        for visited_block in self.stack.drain(..) {
            self.block_states[visited_block.index()].live_in = Some((variable, value));
        }
        value
    }
}

fn get_cached_value(entry: Option<(Variable, Value)>, variable: Variable) -> Option<Value> {
    entry.filter(|entry| entry.0 == variable).map(|entry| entry.1)
}

fn push_access_node(access_nodes: &mut Vec<AccessNode>, head: &mut u32, block: BlockId, value: Value) {
    access_nodes.push(AccessNode { block, value, next: *head });
    *head = access_nodes.len() as u32 - 1;
}

fn iter_access_list(access_nodes: &[AccessNode], head: u32) -> impl Iterator<Item = AccessNode> {
    std::iter::successors(access_nodes.get(head as usize), |node| access_nodes.get(node.next as usize)).copied()
}
