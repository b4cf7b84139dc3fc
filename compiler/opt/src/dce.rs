//! Dead-code elimination (DCE): removes unused instructions and block parameters.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llc_ir::cfg::{BlockOrder, EdgeRef, Predecessors};
use llc_ir::{BlockId, Op, Value};

use crate::editor::Editor;
use crate::effects::Effect;

const MAX_TRIVIAL_PARAM_ITERATIONS: usize = 4;

#[derive(Default)]
pub struct DeadCodeElimination {
    /// The number of uses of each value by live code. An instruction with side effects counts as one use of itself.
    pub use_counts: SecondaryMap<Value, u32>,
    /// The block and index of each block parameter.
    param_locations: SecondaryMap<Value, (PackedOption<BlockId>, u32)>,
    worklist: Vec<Value>,
}

impl DeadCodeElimination {
    pub fn run_on_function(&mut self, editor: &mut Editor, order: &BlockOrder, predecessors: &Predecessors) {
        let blocks = order.get_reverse_postorder();
        replace_trivial_params(editor, &blocks[1..], predecessors);
        self.mark_live_values(editor, blocks, predecessors);
        for &block in blocks {
            let body = &mut *editor.body;
            let nodes = &body.nodes;
            body.blocks[block]
                .insts
                .retain(|&inst| self.use_counts[inst] > 0 || matches!(nodes[inst].op, Op::Debug(_)));
            if block != BlockId::ENTRY && body[block].params.iter().any(|&param| self.use_counts[param] == 0) {
                self.remove_dead_params(editor, block, predecessors.get_edges(block));
            }
        }
    }

    fn mark_live_values(&mut self, editor: &Editor, blocks: &[BlockId], predecessors: &Predecessors) {
        self.use_counts.clear();
        self.use_counts.resize(editor.nodes.len());
        self.param_locations.clear();
        for &block in blocks {
            if !editor[block].params.is_empty() {
                self.param_locations.resize(editor.nodes.len());
            }
            for (index, &param) in (0..).zip(&editor[block].params) {
                self.param_locations[param] = (block.into(), index);
            }
            for &inst in &editor[block].insts {
                if editor.get_effect(inst) == Effect::Writes {
                    self.record_use(inst);
                }
            }
        }
        while let Some(value) = self.worklist.pop() {
            editor.get_operands(value).iter().for_each(|&operand| self.record_use(operand));
            let (block, index) = self.param_locations[value];
            for &edge in block.expand().map_or(&[][..], |block| predecessors.get_edges(block)) {
                self.record_use(editor.get_edge_arguments(edge)[index as usize]);
            }
        }
    }

    #[inline]
    fn record_use(&mut self, value: Value) {
        self.use_counts[value] += 1;
        if self.use_counts[value] == 1 {
            self.worklist.push(value);
        }
    }

    fn remove_dead_params(&self, editor: &mut Editor, block: BlockId, edges: &[EdgeRef]) {
        let mut params = std::mem::take(&mut editor[block].params);
        for edge in edges {
            let mut arguments = editor[edge.from].edges[edge.index as usize].arguments;
            let argument_values = &mut editor[arguments];
            arguments.len = 0;
            for (index, _) in params.iter().enumerate().filter(|(_, param)| self.use_counts[**param] > 0) {
                argument_values[arguments.len as usize] = argument_values[index];
                arguments.len += 1;
            }
            editor[edge.from].edges[edge.index as usize].arguments = arguments;
        }
        params.retain(|&param| self.use_counts[param] > 0);
        editor[block].params = params;
    }
}

/// Replaces each trivial block parameter, whose arguments are all one value or the parameter itself, with that value.
fn replace_trivial_params(editor: &mut Editor, blocks: &[BlockId], predecessors: &Predecessors) {
    for _ in 0..MAX_TRIVIAL_PARAM_ITERATIONS {
        let mut changed = false;
        for &block in blocks {
            for index in 0..editor[block].params.len() {
                let param = editor[block].params[index];
                if editor.resolve_value(param) != param {
                    continue;
                }
                let mut arguments = (predecessors.get_edges(block).iter())
                    .map(|&edge| editor.resolve_value(editor.get_edge_arguments(edge)[index]))
                    .filter(|&argument| argument != param);
                if let Some(unique_argument) = arguments.next().filter(|&first| arguments.all(|other| other == first)) {
                    editor.replace_all_uses(param, unique_argument);
                    changed = true;
                }
            }
        }
        if !changed {
            break;
        }
    }
    editor.apply_replacements();
}
