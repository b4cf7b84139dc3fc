//! Replaces a `switch` that only selects integer or floating-point literals with loads from tables.

use llc_ir::{Align, BinaryOp, BlockId, CastOp, Edge, IntPredicate, MemoryAccess, Op, Type, fold};

use crate::editor::Editor;

const MIN_CASE_COUNT: usize = 4;
/// The maximum number of table entries per case.
const MAX_ENTRIES_PER_CASE: usize = 4;
const MAX_TABLE_COUNT: usize = 3;

/// Returns whether any `switch` was replaced.
pub fn convert_switches_to_tables(editor: &mut Editor) -> bool {
    let allows_tables = editor.module.globals[editor.function].attributes.get_string("no-jump-tables") != Some("true");
    allows_tables && editor.blocks.keys().filter(|&block| convert_switch(editor, block).is_some()).count() > 0
}

fn convert_switch(editor: &mut Editor, block: BlockId) -> Option<()> {
    let (switch, edges) = (editor[block].get_terminator(), &editor[block].edges);
    if editor[switch].op != Op::Switch || edges.len() <= MIN_CASE_COUNT {
        return None;
    }
    let (selector, default, target) = (editor.get_operand(switch, 0), edges[0], edges[1].target);
    let width = editor.get_foldable_width(selector).filter(|&width| width <= 64)?;
    let cases = editor.get_operands(switch)[1..]
        .iter()
        .map(|&case| Some(fold::sign_extend(editor.get_scalar_bits(case)?, width)));
    let cases: Vec<i128> = cases.collect::<Option<_>>()?;
    let (first, last) = (*cases.iter().min()?, *cases.iter().max()?);
    let entry_count =
        usize::try_from(last - first + 1).ok().filter(|&count| count <= MAX_ENTRIES_PER_CASE * cases.len())?;
    let mut entries = vec![default; entry_count];
    cases.iter().zip(&edges[1..]).for_each(|(case, &edge)| entries[(case - first) as usize] = edge);
    if entries.iter().any(|edge| edge.target != target) {
        return None;
    }
    let mut arguments = editor[entries[0].arguments].to_vec();
    let varying = (0..arguments.len())
        .filter(|&index| entries.iter().any(|edge| editor[edge.arguments][index] != arguments[index]));
    let tables: Vec<(usize, Vec<u8>)> =
        varying.map(|index| Some((index, build_table(editor, &entries, index)?))).collect::<Option<_>>()?;
    if tables.len() > MAX_TABLE_COUNT {
        return None;
    }

    editor.set_location_from(switch);
    let relative = editor.emit_binary_with_literal(BinaryOp::Sub, selector, first as u128);
    let (index, limit) =
        (editor.emit_int_cast(CastOp::ZExt, relative, Type::I64), editor.get_literal(Type::I64, entry_count as u128));
    let is_in_range = editor.emit_icmp(IntPredicate::Ult, index, limit);
    let lookup = editor.create_block(&[]);
    editor[block].insts.pop();
    editor.finish_with_branch(block, is_in_range, [Edge::from_target(lookup), default]);
    for (argument_index, bytes) in tables {
        let (ty, bytes) = (editor.get_type(arguments[argument_index]), editor.add_bytes(&bytes));
        let table = editor.get_compound_constant(Op::DataAddress(bytes), Type::PTR, &[]);
        let address =
            editor.emit_instruction(Op::Index { scale: editor.types.get_store_size(ty) }, Type::PTR, &[table, index]);
        arguments[argument_index] =
            editor.emit_instruction(Op::Load(MemoryAccess::new_simple(Align::ONE)), ty, &[address]);
    }
    editor.finish_with_jump(lookup, target, &arguments);
    Some(())
}

/// Returns the bytes of argument `index` of each of `entries`, if all are literals.
fn build_table(editor: &Editor, entries: &[Edge], index: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for value in entries.iter().map(|edge| editor[edge.arguments][index]) {
        let Op::Scalar(bits) = editor[value].op else { return None };
        let size = Some(editor.types.get_store_size(editor.get_type(value))).filter(|size| size.is_power_of_two())?;
        bytes.extend(&bits.to_le_bytes()[..size as usize]);
    }
    Some(bytes)
}
