//! Splits block parameters of small aggregate types into their members, which other passes can then fold.

use llc_ir::cfg::DominatorTree;
use llc_ir::{BlockId, Op, Type, Value};

use crate::editor::Editor;
use crate::sroa::iter_members;

/// Each split copies the argument lists of the block.
const MAX_PARAM_COUNT: usize = 32;
const MAX_MEMBER_COUNT: u64 = 4;

/// Leaves each split parameter unused, for DCE to remove.
pub fn split_aggregate_params(editor: &mut Editor, cfg: &DominatorTree) {
    let mut rebuilt_values = Vec::new();
    for &block in &cfg.order.get_reverse_postorder()[1..] {
        for index in 0..editor[block].params.len().min(MAX_PARAM_COUNT) {
            // Members are extracted before the terminator, so they cannot use its result.
            let is_available = |&edge| !editor[editor.get_edge_arguments(edge)[index]].op.is_terminator();
            if is_splittable(editor, editor.get_type(editor[block].params[index]))
                && cfg.predecessors.get_edges(block).iter().all(is_available)
            {
                split_param(editor, cfg, block, index, &mut rebuilt_values);
            }
        }
    }
    editor.prepend_instructions(&mut rebuilt_values);
    editor.apply_replacements();
}

fn is_splittable(editor: &Editor, ty: Type) -> bool {
    (1..=MAX_MEMBER_COUNT).contains(&editor.types.get_member_count(ty))
        && (0..editor.types.get_member_count(ty))
            .all(|index| editor.types.get_member(ty, index).is_some_and(|member| member.0.is_scalar()))
}

fn split_param(
    editor: &mut Editor,
    cfg: &DominatorTree,
    block: BlockId,
    index: usize,
    rebuilt_values: &mut Vec<(BlockId, Value)>,
) {
    let param = editor[block].params[index];
    let ty = editor.get_type(param);
    let mut rebuilt = editor.get_undef(ty);
    editor.set_location_from(param);
    for (member_index, member_type, _) in iter_members(editor.types, ty) {
        let path = editor.add_indices(&[member_index]);
        for &edge in cfg.predecessors.get_edges(block) {
            let member =
                editor.emit_instruction(Op::ExtractValue(path), member_type, &[editor.get_edge_arguments(edge)[index]]);
            editor.insert_before_terminator(edge.from);
            editor.append_edge_arguments(edge.from, edge.index as usize, &[member]);
        }
        let member = editor.add_node(Op::Param, member_type, &[]);
        editor[block].params.push(member);
        rebuilt = editor.create_instruction(Op::InsertValue(path), ty, &[rebuilt, member]);
        rebuilt_values.push((block, rebuilt));
    }
    editor.replace_all_uses(param, rebuilt);
    editor[block].params[index] = editor.add_node(Op::Param, ty, &[]);
}
