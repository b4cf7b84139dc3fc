//! Queries and updates of CFG edges: edge arguments, edge conditions and terminator rewriting.

use llc_ir::cfg::EdgeRef;
use llc_ir::{Block, BlockId, Body, Edge, Op, Type, Value};

use crate::editor::Editor;
use crate::instcombine::DominatingCondition;

impl Editor<'_> {
    #[inline]
    pub fn get_edge_arguments(&self, edge: EdgeRef) -> &[Value] {
        &self[self[edge.from].edges[edge.index as usize].arguments]
    }

    /// Phi translation: returns the argument of `edge` if `value` is a parameter of its target, otherwise `value`.
    pub fn translate_phi(&self, edge: Edge, value: Value) -> Value {
        if self[value].op != Op::Param {
            return value;
        }
        let param_index = self[edge.target].params.iter().position(|&param| param == value);
        param_index.map_or(value, |param_index| self[edge.arguments][param_index])
    }

    pub fn get_edge_condition(&self, block: BlockId, index: usize) -> Option<DominatingCondition> {
        let terminator = self[block].get_terminator();
        let bits = match self[terminator].op {
            Op::Branch => u128::from(index == 0),
            Op::Switch if index > 0 => self.get_scalar_bits(self.get_operand(terminator, index))?,
            _ => return None,
        };
        Some(DominatingCondition { value: self.get_operand(terminator, 0), bits: bits.try_into().ok()? })
    }

    /// Replaces the terminator of `block` with an unconditional jump along `edge`.
    pub fn replace_with_jump(&mut self, block: BlockId, edge: Edge) {
        self.replace_instruction(self[block].get_terminator(), Op::Jump, &[]);
        self[block].edges.clear();
        self[block].edges.push(Edge { unlikely: false, ..edge });
    }

    /// Appends `values` to the arguments of edge `index` of `block`.
    pub fn append_edge_arguments(&mut self, block: BlockId, index: usize, values: &[Value]) {
        let mut arguments = self.copy_values(self[block].edges[index].arguments);
        arguments.len += self.add_values(values).len;
        self[block].edges[index].arguments = arguments;
    }

    pub fn create_edge(&mut self, target: BlockId, arguments: &[Value]) -> Edge {
        Edge { arguments: self.add_values(arguments), ..Edge::from_target(target) }
    }

    /// Creates a block with one new parameter of each of `param_types`, and no instructions.
    pub fn create_block(&mut self, param_types: &[Type]) -> BlockId {
        let params = param_types.iter().map(|&ty| self.add_node(Op::Param, ty, &[])).collect();
        self.blocks.push(Block { params, ..Block::default() })
    }

    pub fn get_param_types(&self, block: BlockId) -> Vec<Type> {
        self[block].params.iter().map(|&param| self.get_type(param)).collect()
    }

    /// Moves the emitted instructions to the end of `block`, followed by a jump to `target`.
    pub fn finish_with_jump(&mut self, block: BlockId, target: BlockId, arguments: &[Value]) {
        self.emit_instruction(Op::Jump, Type::VOID, &[]);
        self.finish_block(block);
        self[block].edges = [self.create_edge(target, arguments)].into_iter().collect();
    }

    /// Moves the emitted instructions to the end of `block`, followed by a conditional branch.
    pub fn finish_with_branch(&mut self, block: BlockId, condition: Value, edges: [Edge; 2]) {
        self.emit_instruction(Op::Branch, Type::VOID, &[condition]);
        self.finish_block(block);
        self[block].edges = edges.into_iter().collect();
    }

    /// Moves the emitted instructions into `block`, before its terminator.
    pub fn insert_before_terminator(&mut self, block: BlockId) {
        let terminator = self[block].insts.pop().expect("block has no terminator");
        self.append_instruction(terminator);
        self.finish_block(block);
    }

    pub fn copy_edge(&mut self, edge: Edge) -> Edge {
        Edge { arguments: self.copy_values(edge.arguments), ..edge }
    }
}

/// Returns the index of the edge that the branch or switch `terminator` takes when its operand equals `bits`.
pub fn get_taken_edge_index(body: &Body, terminator: Value, bits: u128) -> usize {
    if body[terminator].op == Op::Branch {
        return usize::from(bits == 0);
    }
    body.get_operands(terminator)[1..]
        .iter()
        .position(|&case| body.get_scalar_bits(case) == Some(bits))
        .map_or(0, |case| case + 1)
}
