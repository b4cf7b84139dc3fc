//! Replaces calls to selected C library functions with equivalent instructions.

use std::mem;

use cranelift_entity::EntitySet;
use llc_ir::LibraryFunction::*;
use llc_ir::{
    Align, BinaryOp, Block, BlockId, CastOp, Edge, FloatPredicate, FunctionFlags, IntPredicate, Intrinsic,
    LibraryFunction, MemoryAccess, Op, TailCallKind, Type, Value,
};
use smallvec::SmallVec;

use crate::editor::{Editor, get_call_flags};

/// The maximum `bcmp` size that is expanded to loads.
const MAX_COMPARED_BYTES: u64 = 32;

pub fn expand_library_calls(editor: &mut Editor) {
    let mut ordered_results = None;
    for mut block in editor.blocks.keys() {
        if !editor[block].insts.iter().any(|&inst| editor.get_library_function(inst).is_some()) {
            continue;
        }
        if editor[block].insts.iter().any(|&inst| editor.get_library_function(inst) == Some(MemCmp)) {
            ordered_results.get_or_insert_with(|| find_ordered_results(editor));
        }
        let Block { insts, edges, .. } = &mut editor[block];
        let (insts, edges) = (mem::take(insts), mem::take(edges));
        // Splitting the entry block before an alloca would make the alloca dynamic.
        let last_alloca = insts.iter().rposition(|&inst| matches!(editor[inst].op, Op::Alloca { .. }));
        for (index, inst) in insts.into_iter().enumerate() {
            editor.set_location_from(inst);
            let may_split = Some(index) > last_alloca;
            let is_equality_test = || ordered_results.as_ref().is_some_and(|results| !results.contains(inst));
            match editor
                .get_library_function(inst)
                .map(|function| if function == MemCmp && is_equality_test() { BCmp } else { function })
                .and_then(|function| expand_libcall(editor, inst, function, may_split.then_some(&mut block)))
            {
                Some(result) => editor.replace_all_uses(inst, result),
                None => editor.append_instruction(inst),
            }
        }
        editor.finish_block(block);
        editor[block].edges = edges;
    }
    editor.apply_replacements();
}

/// Returns the calls whose result has a use other than a comparison for equality with zero.
fn find_ordered_results(editor: &Editor) -> EntitySet<Value> {
    let mut results = EntitySet::new();
    for (id, block) in &editor.blocks {
        let is_zero_test = |&inst: &Value| {
            matches!(editor[inst].op, Op::ICmp(IntPredicate::Eq | IntPredicate::Ne))
                && editor.get_scalar_bits(editor.get_operand(inst, 1)) == Some(0)
        };
        let users = editor.iter_non_debug_insts(id).filter(|inst| !is_zero_test(inst));
        let arguments = block.edges.iter().flat_map(|edge| &editor[edge.arguments]);
        let used = users.flat_map(|inst| editor.get_operands(inst)).chain(arguments).copied();
        results.extend(used.filter(|&value| matches!(editor[value].op, Op::Call(_))));
    }
    results
}

impl Editor<'_> {
    #[inline]
    pub fn get_library_function(&self, inst: Value) -> Option<LibraryFunction> {
        let Op::Call(call) = self[inst].op else { return None };
        let function = LibraryFunction::from_declaration(&self.module.globals[self.get_direct_callee(inst)?])?;
        let is_builtin = !get_call_flags(self.module, self, inst)
            .intersects(FunctionFlags::NO_BUILTIN | FunctionFlags::STRICT_FP)
            && self[call].tail != TailCallKind::MustTail
            && self[call].bundles.is_empty();
        is_builtin.then_some(function)
    }
}

/// `block` is the current block, or `None` if it must not be split.
fn expand_libcall(
    editor: &mut Editor,
    call: Value,
    function: LibraryFunction,
    block: Option<&mut BlockId>,
) -> Option<Value> {
    let ty = editor.get_type(call);
    match *editor.get_call_arguments(call) {
        [value] if editor.get_type(value) == ty && function == FAbs(ty) => {
            Some(editor.emit_instruction(Op::Intrinsic(Intrinsic::FAbs), ty, &[value]))
        }
        [value] if editor.get_type(value) == ty && function == Sqrt(ty) => expand_sqrt(editor, call, value, block),
        [first, second, size] if editor.get_type(first) == Type::PTR && editor.get_type(size) == Type::I64 => {
            let byte_count = editor.get_scalar_bits(size)? as u64;
            // In unreachable code a call may use its own result, and a value must not be replaced with itself.
            let first = Some(editor.resolve_value(first)).filter(|&first| first != call)?;
            let (intrinsic, second) = match (function, editor.get_type(second), ty) {
                (MemCmp, Type::PTR, Type::I32) => return expand_memcmp(editor, [first, second], byte_count),
                (BCmp, Type::PTR, Type::I32) => return expand_bcmp(editor, [first, second], byte_count),
                (MemCpy, Type::PTR, Type::PTR) => (Intrinsic::MemCpy, second),
                (MemMove, Type::PTR, Type::PTR) => (Intrinsic::MemMove, second),
                (MemSet, Type::I32, Type::PTR) => {
                    (Intrinsic::MemSet, editor.fold_or_emit(Op::Cast(CastOp::Trunc), Type::I8, &[second]))
                }
                _ => return None,
            };
            let volatile = editor.get_bool(false);
            editor.emit_instruction(Op::Intrinsic(intrinsic), Type::VOID, &[first, second, size, volatile]);
            Some(first)
        }
        _ => None,
    }
}

fn emit_load(editor: &mut Editor, pointer: Value, offset: u64, ty: Type) -> Value {
    let address = editor.fold_or_emit(Op::Offset(offset as i64), Type::PTR, &[pointer]);
    editor.fold_or_emit(Op::Load(MemoryAccess::new_simple(Align::ONE)), ty, &[address])
}

/// Expands a `memcmp` of 2, 4 or 8 bytes. The result is -1, 0 or 1.
fn expand_memcmp(editor: &mut Editor, pointers: [Value; 2], byte_count: u64) -> Option<Value> {
    let ty = matches!(byte_count, 2 | 4 | 8).then(|| Type::get_int(8 * byte_count as u32))?;
    let words = pointers.map(|pointer| {
        let word = emit_load(editor, pointer, 0, ty);
        editor.fold_or_emit(Op::Intrinsic(Intrinsic::BSwap), ty, &[word])
    });
    Some(editor.emit_instruction(Op::Intrinsic(Intrinsic::UCmp), Type::I32, &words))
}

/// Expands `bcmp` to word-sized loads. The last load may overlap the previous one.
fn expand_bcmp(editor: &mut Editor, pointers: [Value; 2], byte_count: u64) -> Option<Value> {
    let load_size = (1..=MAX_COMPARED_BYTES).contains(&byte_count).then(|| 1 << byte_count.min(8).ilog2())?;
    let ty = Type::get_int(8 * load_size as u32);
    let zero = editor.get_literal(ty, 0);
    let difference_bits = (0..byte_count.div_ceil(load_size)).fold(zero, |accumulated, index| {
        let words =
            pointers.map(|pointer| emit_load(editor, pointer, (index * load_size).min(byte_count - load_size), ty));
        let bits = editor.fold_or_emit(Op::Binary(BinaryOp::Xor), ty, &words);
        editor.fold_or_emit(Op::Binary(BinaryOp::Or), ty, &[bits, accumulated])
    });
    let differs = editor.emit_icmp(IntPredicate::Ne, difference_bits, zero);
    Some(editor.fold_or_emit(Op::Cast(CastOp::ZExt), Type::I32, &[differs]))
}

/// Expands `sqrt`. If `call` may set `errno`, it is retained on a slow path for negative operands.
fn expand_sqrt(editor: &mut Editor, call: Value, value: Value, block: Option<&mut BlockId>) -> Option<Value> {
    let ty = editor.get_type(value);
    if editor.get_call_flags(call).contains(FunctionFlags::NO_WRITE) {
        return Some(editor.emit_instruction(Op::Intrinsic(Intrinsic::Sqrt), ty, &[value]));
    }
    // The call on the slow path is cold, and so is not expanded again.
    let (block, call_id) =
        (block?, editor[call].op.as_call().filter(|&id| !editor[id].flags.contains(FunctionFlags::COLD))?);
    let (root, zero) =
        (editor.emit_instruction(Op::Intrinsic(Intrinsic::Sqrt), ty, &[value]), editor.get_literal(ty, 0));
    let is_negative = editor.emit_instruction(Op::FCmp(FloatPredicate::LESS), Type::I1, &[value, zero]);
    editor.emit_instruction(Op::Branch, Type::VOID, &[is_negative]);
    editor.finish_block(*block);

    let result = editor.add_node(Op::Param, ty, &[]);
    let [slow_block, join_block] =
        [Vec::new(), vec![result]].map(|params| editor.blocks.push(Block { params, ..Block::default() }));
    let fallback = editor.clone_node(call);
    editor[call_id].flags |= FunctionFlags::COLD;
    editor.append_instruction(fallback);
    editor.emit_instruction(Op::Jump, Type::VOID, &[]);
    editor.finish_block(slow_block);

    let [fast_exit, slow_exit] =
        [root, fallback].map(|value| Edge { arguments: editor.add_values(&[value]), ..Edge::from_target(join_block) });
    editor[*block].edges = SmallVec::from([Edge { unlikely: true, ..Edge::from_target(slow_block) }, fast_exit]);
    editor[slow_block].edges = SmallVec::from([slow_exit]);
    *block = join_block;
    Some(result)
}
