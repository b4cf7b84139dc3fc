//! Describes the structure of a coroutine: its ABI, its `llvm.coro.begin` and its suspend points.

use llc_ir::Intrinsic::*;
use llc_ir::{
    BlockId, Body, Convention, Diagnostic, Edge, Function, GlobalId, Module, Op, ParamFlags, Result, Type, Value,
};

use crate::editor::{Editor, iter_instructions, strip_offsets};
use crate::instantiate::Part;

pub enum Abi {
    /// `llvm.coro.id`
    Switched { promise: Option<Value> },
    /// `llvm.coro.id.retcon` and `llvm.coro.id.retcon.once`
    Continuation(ContinuationAbi),
}

pub struct ContinuationAbi {
    pub is_once: bool,
    pub buffer_size: u64,
    pub buffer_align: u64,
    pub prototype: Function,
    pub allocator: Allocator,
    pub deallocator: Allocator,
}

/// A function of one parameter that allocates or frees memory.
#[derive(Clone, Copy)]
pub struct Allocator {
    pub address: Value,
    pub convention: Convention,
    pub param: Type,
}

pub struct SuspendPoint {
    /// The block at whose end the coroutine is suspended.
    pub block: BlockId,
    /// The block at which it is resumed; `None` for a final suspend point.
    pub resume_entry: Option<BlockId>,
    /// Present in the switched ABI.
    pub destroy_entry: Option<BlockId>,
}

pub struct Shape {
    pub abi: Abi,
    pub ramp_result: Type,
    /// The former `llvm.coro.begin`: the last instruction of `begin_block` before its jump.
    pub frame: Value,
    pub begin_block: BlockId,
    pub suspend_points: Vec<SuspendPoint>,
    /// The constants for `llvm.coro.size` and `llvm.coro.align`.
    pub frame_sizes: Vec<Value>,
    pub frame_aligns: Vec<Value>,
    /// The `i1` constants that differ between the ramp and the other parts, each with its value in the ramp.
    pub ramp_conditions: Vec<(Value, bool)>,
    /// The blocks that end in a call that resumes another coroutine, and a jump.
    pub symmetric_transfers: Vec<BlockId>,
    /// The constant for the address of each part other than the ramp.
    pub part_addresses: Vec<(Part, Value)>,
}

/// Transforms `body`, the code of `ramp`. Afterwards the entry block holds only allocas, `CoroSave` has the index of its
/// suspend point as its operand, and `CoroEnd` has the `unwind` flag and the results.
pub fn build_shape(module: &Module, ramp: GlobalId, body: &mut Body) -> Result<Option<Shape>> {
    let function = module.globals[ramp].as_function().expect("a coroutine is a function");
    let editor = &mut Editor::new(body, &module.types);
    editor.remove_unreachable_code();
    let Some(frame) = find_begin(editor.body)? else { return Ok(None) };
    let id = editor.body.get_operands(frame)[0];
    let abi = read_abi(module, editor.body, id)?;
    let memory = if let Abi::Switched { .. } = abi {
        editor.body.get_operands(frame)[1]
    } else {
        editor.body.get_operands(id)[2]
    };
    editor.replace_instruction(frame, Op::Freeze, &[memory]);
    let (suspend_points, frame_sizes, frame_aligns, ramp_conditions, symmetric_transfers, part_addresses) =
        Default::default();
    let (ramp_result, begin_block) = (function.result.ty, BlockId::ENTRY);
    let mut shape = Shape {
        abi,
        ramp_result,
        frame,
        begin_block,
        suspend_points,
        frame_sizes,
        frame_aligns,
        ramp_conditions,
        symmetric_transfers,
        part_addresses,
    };
    if let Abi::Switched { .. } = shape.abi {
        shape.part_addresses.extend([Part::Resume, Part::Destroy].map(|part| (part, editor.get_scalar(Type::PTR, 0))));
    }
    isolate_entry_block(editor, function);
    crate::suspend_points::split_blocks(editor, shape).map(Some)
}

fn find_begin(body: &Body) -> Result<Option<Value>> {
    let mut begins =
        iter_instructions(body).map(|entry| entry.1).filter(|&inst| body[inst].op == Op::Intrinsic(CoroBegin));
    let first = begins.next();
    if let Some((first, second)) = first.zip(begins.next()) {
        return Err(Diagnostic::new_invalid(body[second].position, "a coroutine must have only one `llvm.coro.begin`")
            .with_label(body[first].position, "the first call"));
    }
    for (_, inst) in iter_instructions(body) {
        let position = body[inst].position;
        match body[inst].op {
            Op::Intrinsic(intrinsic) if intrinsic.is_coroutine() && first.is_none() => {
                return Err(Diagnostic::new_invalid(
                    position,
                    format!("`llvm.{}` requires a call of `llvm.coro.begin`", intrinsic.name()),
                ));
            }
            op @ (Op::IndirectBranch | Op::CallBranch(_))
                if first.is_some() && (op == Op::IndirectBranch || body.get_type(inst) != Type::VOID) =>
            {
                return Err(Diagnostic::new_unsupported(
                    position,
                    "a coroutine cannot contain `indirectbr`, or `callbr` with a result",
                ));
            }
            _ => {}
        }
    }
    Ok(first)
}

fn read_abi(module: &Module, body: &Body, id: Value) -> Result<Abi> {
    let create_error = |message: &str| Diagnostic::new_invalid(body[id].position, message);
    let find_function = |address: Value| match body[address].op {
        Op::Global { global, offset: 0 } => module.globals[global].as_function(),
        _ => None,
    };
    let find_allocator = |address, is_valid: fn(Type, Type) -> bool| {
        let function = find_function(address)?;
        let [param] = *function.params else { return None };
        is_valid(param.ty, function.result.ty).then_some(Allocator {
            address,
            convention: function.convention,
            param: param.ty,
        })
    };
    match (body[id].op, body.get_operands(id)) {
        (Op::Intrinsic(CoroId), &[_, promise, ..]) if body[promise].is_constant() => {
            Ok(Abi::Switched { promise: None })
        }
        (Op::Intrinsic(CoroId), &[_, promise, ..]) => match strip_offsets(body, promise) {
            (alloca, 0) if body.get_alloca_size(&module.types, alloca).is_some() => {
                Ok(Abi::Switched { promise: Some(alloca) })
            }
            _ => Err(create_error("the promise of `llvm.coro.id` must be `null` or an `alloca` of constant size")),
        },
        (
            Op::Intrinsic(kind @ (CoroIdRetcon | CoroIdRetconOnce)),
            &[size, align, _, prototype, allocator, deallocator],
        ) => {
            let prototype = find_function(prototype)
                .filter(|function| function.params.first().is_some_and(|param| param.ty == Type::PTR));
            let [buffer_size, buffer_align] =
                [size, align].map(|literal| body.get_scalar_bits(literal).unwrap_or(0) as u64);
            Ok(Abi::Continuation(ContinuationAbi {
                is_once: kind == CoroIdRetconOnce,
                buffer_size,
                buffer_align,
                prototype: prototype
                    .ok_or_else(|| create_error("the prototype must be a function whose first parameter is `ptr`"))?
                    .clone(),
                allocator: find_allocator(allocator, |param, result| param.is_int() && result == Type::PTR)
                    .ok_or_else(|| create_error("the allocator must be a function from an integer to `ptr`"))?,
                deallocator: find_allocator(deallocator, |param, result| param == Type::PTR && result == Type::VOID)
                    .ok_or_else(|| create_error("the deallocator must be a function from `ptr` to `void`"))?,
            }))
        }
        _ => Err(create_error("the token of `llvm.coro.begin` must be the result of `llvm.coro.id`")),
    }
}

/// Moves the code out of the entry block, and copies each `byval` argument to an alloca, which can move to the frame.
fn isolate_entry_block(editor: &mut Editor, function: &Function) {
    let code = editor.create_block();
    let entry = std::mem::take(&mut editor.body[BlockId::ENTRY]);
    (editor.body[code].insts, editor.body[code].edges) = (entry.insts, entry.edges);
    editor.body[BlockId::ENTRY].params = entry.params;
    for (index, param) in function.params.iter().enumerate() {
        if let Some(element) = param.attributes.pointee.filter(|_| param.attributes.flags.contains(ParamFlags::BY_VAL))
        {
            let (copy, argument) =
                (editor.body[BlockId::ENTRY].params[index], editor.body.add_node(Op::Param, param.ty, &[]));
            editor.body[BlockId::ENTRY].params[index] = argument;
            let (count, natural_align) = (editor.get_scalar(Type::I32, 1), editor.types.get_abi_align(element));
            editor.replace_instruction(
                copy,
                Op::Alloca { element, align: natural_align.max(param.attributes.align.unwrap_or_default()) },
                &[count],
            );
            editor.insts.push(copy);
            editor.emit_copy(copy, argument, editor.types.get_alloc_size(element));
        }
    }
    editor.insts.append(&mut editor.body[code].insts);
    editor.body[code].insts = std::mem::take(&mut editor.insts);
    editor.finish_block(BlockId::ENTRY, Op::Jump, &[], &[Edge::from_target(code)]);
}
