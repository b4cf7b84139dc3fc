//! Generates statements and control-flow graphs with branches, switches, loops and phis.

use std::collections::BTreeSet;

use super::builder::{Builder, InsertionPoint, Value};
use super::join_with_commas;
use super::types::{BOOL, I32, Type};

/// Bounds the number of back edges taken in one execution of a generated control-flow graph.
const MAX_ITERATION_COUNT: u32 = 5;

/// Phis whose operands are chosen once every predecessor is known.
pub struct IncompletePhis(Vec<(usize, Value)>);

impl Builder<'_> {
    /// Emits `count` statements, nested at most `depth` levels deep.
    pub fn emit_statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            let nested_count = self.rng.u32(1..6);
            match self.rng.u32(..32) {
                0..=2 if depth > 0 => self.emit_random_cfg(depth - 1),
                3 | 4 if depth > 0 => self.with_buffer(|builder| builder.emit_statements(2 * nested_count, depth - 1)),
                5 if depth > 0 => self.emit_try_region(|builder| builder.emit_statements(nested_count, depth - 1)),
                6 | 7 => self.emit_random_call(),
                8 => self.declare_variable(),
                9..=16 => self.access_memory(),
                _ => {
                    let value = self.emit_operation();
                    self.add_available_value(value);
                }
            }
        }
    }

    /// Runs `emit_body` in a scope. Its buffers and variables are inaccessible afterwards, and its unused values are
    /// added to the checksum.
    pub fn emit_scope(&mut self, emit_body: impl FnOnce(&mut Self)) {
        let (value_count, buffer_count, variable_count) =
            (self.insertion_point.values.len(), self.buffers.len(), self.variables.len());
        emit_body(self);
        self.checksum_unused_values(value_count);
        self.buffers.truncate(buffer_count);
        self.variables.truncate(variable_count);
    }

    /// Emits a random, possibly irreducible, control-flow graph whose entry is its first node and whose exit is its
    /// last.
    fn emit_random_cfg(&mut self, depth: u32) {
        let successors = self.generate_successors();
        let labels: Vec<_> = successors.iter().map(|_| self.create_unique_name("node")).collect();
        let counter_address = self.emit_alloca(I32);
        self.emit_line(format!("store i32 0, ptr {counter_address}"));
        self.emit_line(format!("br label %{}", labels[0]));
        let mut incoming = vec![Vec::new(); labels.len()];
        incoming[0].push(self.insertion_point.clone());
        let (mut block_exits, mut phis) = (Vec::<InsertionPoint>::new(), Vec::new());
        for (node, targets) in successors.iter().enumerate() {
            if node > 0 {
                self.insertion_point = block_exits[find_immediate_dominator(&successors, node)].clone();
            }
            self.start_block(&labels[node]);
            let is_join = successors.iter().flatten().filter(|&&target| target == node).count() > usize::from(node > 0);
            phis.push(self.create_incomplete_phis(is_join));
            let count = self.choose_item(&[0, 0, 1, 2, 5]);
            self.emit_scope(|builder| builder.emit_statements(count, depth));
            let names: Vec<_> = targets.iter().map(|&target| format!("label %{}", labels[target])).collect();
            self.emit_branch(&names, targets.first().is_some_and(|&first| first <= node).then_some(&counter_address));
            targets.iter().for_each(|&target| incoming[target].push(self.insertion_point.clone()));
            block_exits.push(self.insertion_point.clone());
        }
        phis.into_iter().zip(incoming).for_each(|(phis, incoming)| self.complete_phis(phis, &incoming));
    }

    /// Returns the successors of each node. Only the first of two successors may be a back edge, and every node is
    /// reachable through forward edges.
    fn generate_successors(&mut self) -> Vec<Vec<usize>> {
        let last_node = self.choose_item(&[1, 2, 2, 3, 3, 4, 6]);
        let mut successors: Vec<Vec<usize>> = Vec::new();
        for node in 0..last_node {
            let count = self.choose_item(&[1, 1, 2, 2, 2, 2, 4, 9]);
            let mut targets: Vec<_> = (0..count).map(|_| self.rng.usize(node + 1..=last_node)).collect();
            if count == 2 && self.sample_one_in(3) {
                targets[0] = self.rng.usize(..=node);
            }
            if !successors.iter().chain([&targets]).flatten().any(|&target| target == node + 1) {
                targets[count - 1] = node + 1;
            }
            successors.push(targets);
        }
        successors.push(Vec::new());
        successors
    }

    /// `counter_address` points to the iteration counter if the first of `targets` is a back edge.
    fn emit_branch(&mut self, targets: &[String], counter_address: Option<&String>) {
        match (targets, counter_address) {
            ([], _) => {}
            ([target], _) => self.emit_line(format!("br {target}")),
            ([back_target, forward_target], Some(counter_address)) => {
                let iteration_count = self.emit_value(&I32, format!("load i32, ptr {counter_address}"));
                let iteration_count = self.emit_binary("add", &iteration_count, 1);
                self.emit_line(format!("store {iteration_count}, ptr {counter_address}"));
                let mut should_repeat =
                    self.emit_value(&BOOL, format!("icmp ult {iteration_count}, {MAX_ITERATION_COUNT}"));
                if self.sample_one_in(3) {
                    let condition = self.generate_condition();
                    should_repeat = self.emit_binary("and", &should_repeat, condition.name);
                }
                self.insertion_point.values.push(iteration_count);
                self.emit_line(format!("br {should_repeat}, {back_target}, {forward_target}"));
            }
            ([true_target, false_target], None) => {
                let condition = self.generate_condition();
                let weights = self.choose_item(&["", "", "", "", ", !prof !0", ", !prof !1"]);
                self.emit_line(format!("br {condition}, {true_target}, {false_target}{weights}"));
            }
            ([default, cases @ ..], _) => self.emit_switch(default, cases),
        }
    }

    fn emit_switch(&mut self, default: &str, cases: &[String]) {
        let ty = self.choose_type_where(|ty| matches!(ty, Type::Int(7..)));
        let (first, stride) = (self.choose_item(&[0, 0, 1, -3, -60]), self.choose_item(&[1, 1, 2, 7]));
        let mut value = self.generate_operand(&ty);
        if !self.sample_one_in(3) {
            let low_bits = self.emit_binary("and", &value, 7);
            value = self.emit_binary("add", &low_bits, first);
        }
        let cases = (0..).zip(cases).map(|(index, target)| format!(" {ty} {}, {target}", first + index * stride));
        self.emit_line(format!("switch {value}, {default} [{} ]", cases.collect::<String>()));
    }

    pub fn create_incomplete_phis(&mut self, is_join: bool) -> IncompletePhis {
        let count = if is_join { self.choose_item(&[0, 1, 1, 2, 3, 4, 14]) } else { self.choose_item(&[0, 0, 0, 1]) };
        let create_phi = |_| {
            let ty = if self.sample_one_in(5) { BOOL } else { self.choose_type() };
            let phi = self.emit_value(&ty, format!("phi {ty} "));
            self.add_available_value(phi.clone());
            (self.lines.len() - 1, phi)
        };
        IncompletePhis((0..count).map(create_phi).collect())
    }

    /// Adds the operands of `phis`. `incoming` has one entry per edge, and entries of the same predecessor are
    /// adjacent.
    pub fn complete_phis(&mut self, phis: IncompletePhis, incoming: &[InsertionPoint]) {
        for (line_index, phi) in phis.0 {
            let operands = incoming.chunk_by(|a, b| a.block == b.block).flat_map(|edges| {
                vec![
                    format!("[{}, %{}]", self.choose_value(&edges[0].values, &phi.ty).name, edges[0].block);
                    edges.len()
                ]
            });
            let operands = join_with_commas(operands);
            self.lines[line_index] += &operands;
        }
    }
}

/// Returns the highest-numbered node before `node` that lies on every path from the entry to `node`.
fn find_immediate_dominator(successors: &[Vec<usize>], node: usize) -> usize {
    let is_dominated_by = |removed: &usize| {
        let (mut visited, mut worklist) = (BTreeSet::from([*removed]), vec![0]);
        while let Some(next) = worklist.pop() {
            if visited.insert(next) {
                worklist.extend(&successors[next]);
            }
        }
        !visited.contains(&node)
    };
    (0..node).rev().find(is_dominated_by).expect("the entry node must dominate every node")
}
