//! Gives each loop a preheader and one latch, and each exit edge of an innermost loop its own target block. CFG
//! simplification removes those blocks that remain empty.

use llc_ir::cfg::{DominatorTree, EdgeRef, LoopInfo};
use llc_ir::{Body, Op, Type, Value, ValueRange};
use rustc_hash::FxHashMap;

use super::{LoopContext, iter_entry_edges, iter_exit_edges};
use crate::editor::Editor;

const MAX_SPLIT_EXITS: usize = 8;
/// A loop with more back edges is a dispatch loop, which no loop pass transforms.
const MAX_MERGED_BACK_EDGES: usize = 8;

/// Recomputes `cfg` and `loops`, and returns whether there is any loop. Edges that cannot be split are left as they are.
pub fn canonicalise_loops(editor: &mut Editor, cfg: &mut DominatorTree, loops: &mut LoopInfo) -> bool {
    cfg.compute_tree(editor);
    if !loops.find_loops(editor, cfg) {
        return false;
    }
    let block_count = editor.blocks.len();
    for id in loops.iter_loops().filter(|&id| loops[id].is_innermost) {
        let exits: Vec<EdgeRef> = iter_exit_edges(editor, loops, id).collect();
        for &exit in exits.iter().filter(|_| exits.len() <= MAX_SPLIT_EXITS) {
            let target = editor[exit.from].edges[exit.index as usize].target;
            if cfg.predecessors.get_edges(target).len() > 1 {
                split_edges(editor, &[exit]);
            }
        }
    }
    if editor.blocks.len() > block_count {
        cfg.compute_tree(editor);
        loops.find_loops(editor, cfg);
    }
    insert_preheaders_and_latches(editor, cfg, loops);
    true
}

/// Requires and preserves `cfg` and `loops`.
pub fn insert_preheaders_and_latches(editor: &mut Editor, cfg: &mut DominatorTree, loops: &mut LoopInfo) {
    let block_count = editor.blocks.len();
    for id in loops.iter_loops() {
        let entries: Vec<EdgeRef> = iter_entry_edges(cfg, loops, id).collect();
        if !matches!(entries[..], [entry] if editor[editor[entry.from].get_terminator()].op == Op::Jump) {
            split_edges(editor, &entries);
        }
        let incoming = cfg.predecessors.get_edges(loops[id].header).iter().copied();
        let back_edges: Vec<EdgeRef> =
            incoming.filter(|edge| loops.contains_block(id, edge.from)).take(MAX_MERGED_BACK_EDGES + 1).collect();
        // A latch either jumps to the header, or holds an exit test of this loop only.
        let is_latch = |edge: EdgeRef| {
            let targets = editor[edge.from].edges.iter().map(|edge| edge.target);
            loops.get_loop(edge.from) == Some(id)
                && targets.filter(|&target| loops.contains_block(id, target)).count() == 1
        };
        if back_edges.len() <= MAX_MERGED_BACK_EDGES && !matches!(back_edges[..], [edge] if is_latch(edge)) {
            split_edges(editor, &back_edges);
        }
    }
    if editor.blocks.len() > block_count {
        cfg.compute_tree(editor);
        loops.find_loops(editor, cfg);
    }
}

/// If an innermost loop exits only from its latch, passes its loop-carried values to their later uses as parameters of
/// the exit block. The vectoriser can then add an edge to that block, and folding cannot refer to the loop's operands.
pub fn close_loop_exits(editor: &mut Editor, context: &mut LoopContext) {
    let mut exit_params = FxHashMap::default();
    for id in context.loops.iter_loops().filter(|&id| context.loops[id].is_innermost) {
        let Some((back_edge, exit)) = context.find_latch_exit(editor, id) else { continue };
        let target = editor[exit.from].edges[exit.index as usize].target;
        for value in editor.get_edge_arguments(back_edge).to_vec() {
            if !exit_params.contains_key(&value)
                && !context.is_invariant(id, value)
                && context.is_used_outside_loop(editor, value)
            {
                let ty = editor.get_type(value);
                let param = editor.add_node(Op::Param, ty, &[]);
                editor[target].params.push(param);
                editor.append_edge_arguments(exit.from, exit.index as usize, &[value]);
                context.defining_blocks[param] = target.into();
                exit_params.insert(value, (id, param));
            }
        }
    }
    let Body { blocks, nodes, value_pool, .. } = &mut *editor.body;
    for (block, data) in blocks.iter().filter(|_| !exit_params.is_empty()) {
        let lists =
            data.insts.iter().map(|&inst| nodes[inst].operands).chain(data.edges.iter().map(|edge| edge.arguments));
        for pool_index in lists.flat_map(ValueRange::range) {
            if let Some(&(id, param)) = exit_params.get(&value_pool[pool_index])
                && !context.loops.contains_block(id, block)
            {
                value_pool[pool_index] = param;
            }
        }
    }
}

/// Redirects `edges`, which have one target, through a new block.
fn split_edges(editor: &mut Editor, edges: &[EdgeRef]) {
    let first = editor[edges[0].from].edges[edges[0].index as usize];
    let is_fixed = |edge: &EdgeRef| {
        matches!(editor[editor[edge.from].get_terminator()].op, Op::IndirectBranch | Op::CallBranch(_))
    };
    if edges.iter().any(is_fixed) || editor.get_landing_pad(first.target).is_some() {
        return;
    }
    // An argument that all edges share stays visible to the analyses of the target.
    let mut arguments = editor[first.arguments].to_vec();
    let is_varying =
        |&index: &usize| edges.iter().any(|&edge| editor.get_edge_arguments(edge)[index] != arguments[index]);
    let varying_indices: Vec<usize> = (0..arguments.len()).filter(is_varying).collect();
    let param_types: Vec<Type> = varying_indices.iter().map(|&index| editor.get_type(arguments[index])).collect();
    let block = editor.create_block(&param_types);
    varying_indices.iter().zip(&editor[block].params).for_each(|(&index, &param)| arguments[index] = param);
    editor.set_location_from(editor[edges[0].from].get_terminator());
    editor.finish_with_jump(block, first.target, &arguments);
    for &edge in edges {
        let arguments: Vec<Value> =
            varying_indices.iter().map(|&index| editor.get_edge_arguments(edge)[index]).collect();
        let arguments = editor.add_values(&arguments);
        let edge = &mut editor[edge.from].edges[edge.index as usize];
        (edge.target, edge.arguments) = (block, arguments);
    }
}
