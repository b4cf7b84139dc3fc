//! Forwards a stored value to the load of the same address in the next iteration, as in `a[i] = a[i - 1] + x`.

use llc_ir::{MemoryAccess, Op, Value};

use super::induction::Inductions;
use super::{LoopContext, SimpleLoop};
use crate::alias_analysis::{AliasAnalysis, Clobber};
use crate::editor::Editor;

/// Only the loads of the header are candidates, because they execute whenever the loop is entered.
pub fn forward_previous_stores(
    editor: &mut Editor,
    context: &LoopContext,
    simple: &SimpleLoop,
    aliases: &mut AliasAnalysis,
) {
    let clobbers: Vec<(Value, Clobber)> =
        simple.iter_insts(editor).filter_map(|inst| Some((inst, aliases.get_clobber(editor, inst)?))).collect();
    let has_only_stores =
        clobbers.iter().all(|entry| matches!((editor[entry.0].op, entry.1), (Op::Store(_), Clobber::Location(_))));
    if clobbers.is_empty()
        || !has_only_stores
        || simple.iter_insts(editor).any(|inst| editor[inst].op.as_call().is_some())
    {
        return;
    }
    let mut inductions = Inductions::new(editor, simple);
    for load in editor[simple.header].insts.clone() {
        let (Op::Load(access), Some(location)) = (editor[load].op, aliases.get_location(editor, load)) else {
            continue;
        };
        // Two addresses with one base overlap in different iterations, whatever their offsets are.
        let mut writers =
            clobbers.iter().filter(|entry| aliases.can_clobber(editor, &entry.1, &location.with_any_offset()));
        let (Some(&(store, _)), None) = (writers.next(), writers.next()) else { continue };
        let (ty, [load_address, store_address]) =
            (editor.get_type(load), [load, store].map(|inst| editor.get_operand(inst, 0)));
        let [(load_base, load_offset), (store_base, store_offset)] =
            [load_address, store_address].map(|address| editor.split_address(address));
        let is_in_every_iteration = context.defining_blocks[store]
            .expand()
            .is_some_and(|block| context.cfg.dominates(block, simple.back_edge.from));
        let is_previous_element = inductions.get_stride(load_address).is_some_and(|stride| {
            load_base == store_base
                && store_offset.wrapping_sub(load_offset) == stride
                && stride.unsigned_abs() >= location.size
        });
        if !(is_previous_element && is_in_every_iteration && ty.is_scalar() && editor.get_accessed_type(store) == ty) {
            continue;
        }
        editor.set_location_from(load);
        let start = inductions.emit_start(editor, load_address);
        if inductions.has_wrap_assumptions() {
            return editor.discard_emitted_instructions();
        }
        let initial_value = editor.emit_instruction(Op::Load(MemoryAccess::new_simple(access.align)), ty, &[start]);
        editor.insert_before_terminator(simple.preheader);
        editor.append_edge_arguments(simple.preheader, 0, &[initial_value]);
        editor.append_edge_arguments(
            simple.back_edge.from,
            simple.back_edge.index as usize,
            &[editor.get_operand(store, 1)],
        );
        editor.replace_instruction(load, Op::Param, &[]);
        editor[simple.header].insts.retain(|&inst| inst != load);
        editor[simple.header].params.push(load);
    }
}
