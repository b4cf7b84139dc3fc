//! Splits each `presplitcoroutine` function into a ramp, which keeps its name, and the functions that resume it.
//!
//! A coroutine is prepared once: `suspend_points` cuts its blocks at each suspend point and adds a resume entry for it,
//! `liveness` finds the values and allocas that cross one, and `frame` moves them to the coroutine frame. `instantiate`
//! then derives each function from that body on demand.

mod editor;
mod frame;
mod instantiate;
mod liveness;
mod shape;
mod spills;
mod suspend_points;

use llc_ir::{
    Body, Function, FunctionFlags, Global, GlobalId, GlobalKind, Linkage, MetadataId, Module, Op, Position, Result,
    Source, Type, Value, Variable, collect_results, metadata,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::editor::Editor;
use crate::instantiate::{Coroutine, Part};
use crate::shape::Abi;

/// The reader represents the frame of `llvm.coro.noop` as the address of that intrinsic's declaration.
const NOOP_INTRINSIC: &[u8] = b"llvm.coro.noop";

/// Whether `module` must go through [`split_coroutines`].
pub fn has_coroutines(module: &Module) -> bool {
    module.globals.values().any(|global| is_presplit(global) || *global.name == *NOOP_INTRINSIC)
}

fn is_presplit(global: &Global) -> bool {
    global.is_definition
        && global.as_function().is_some()
        && global.attributes.flags.contains(FunctionFlags::PRESPLIT_COROUTINE)
}

/// Returns `module` with its coroutines split, and the source of its contents. Uses the thread pool if `is_parallel`
/// is set.
pub fn split_coroutines<'a>(
    module: &Module,
    source: Box<dyn Source + 'a>,
    is_parallel: bool,
) -> Result<(Module, Box<dyn Source + 'a>)> {
    let ramps: Vec<_> = module.globals.keys().filter(|&id| is_presplit(&module.globals[id])).collect();
    let prepare = |&ramp: &GlobalId| {
        prepare_coroutine(module, &*source, ramp).map_err(|mut error| {
            let global = &module.globals[ramp];
            error.global.get_or_insert_with(|| global.get_display_name());
            error.position = if error.position == Position::NONE { global.position } else { error.position };
            error
        })
    };
    let prepared: Vec<_> =
        if is_parallel { ramps.par_iter().map(prepare).collect() } else { ramps.iter().map(prepare).collect() };
    let prepared = collect_results(prepared.into_iter())?;

    let mut split = SplitSource { source, coroutines: Vec::new(), parts: FxHashMap::default(), noop_function: None };
    let (mut names, mut module) =
        (NameAllocator(module.globals.values().map(|global| global.name.clone()).collect()), module.clone());
    for (ramp, coroutine) in ramps.into_iter().zip(prepared) {
        module.globals[ramp].attributes.flags -= FunctionFlags::PRESPLIT_COROUTINE;
        let Some(mut coroutine) = coroutine else { continue };
        split.parts.insert(ramp, (split.coroutines.len(), Part::Ramp));
        for (part, address) in std::mem::take(&mut coroutine.shape.part_addresses) {
            let mut global = create_part_global(&module, ramp, &coroutine.shape.abi, part);
            global.name = names.allocate_name(&global.name);
            let id = module.globals.push(global);
            coroutine.body[address].op = Op::Global { global: id, offset: 0 };
            split.parts.insert(id, (split.coroutines.len(), part));
        }
        split.coroutines.push(coroutine);
    }
    if let Some(frame) = module.globals.keys().find(|&id| *module.globals[id].name == *NOOP_INTRINSIC) {
        let value_type = module.types.get_array_type(Type::PTR, 2);
        let variable = Variable {
            value_type,
            constant: true,
            externally_initialized: false,
            sanitize_memtag: false,
            code_model: None,
        };
        let [frame_name, function_name] =
            [&b"coro.noop.frame"[..], b"coro.noop.resume"].map(|name| names.allocate_name(name));
        let position = module.globals[frame].position;
        module.globals[frame] = create_local_global(frame_name, position, GlobalKind::Variable(variable));
        let function = module.globals.push(create_local_global(
            function_name,
            position,
            GlobalKind::Function(create_resume_signature()),
        ));
        split.noop_function = Some((frame, function, value_type));
    }
    Ok((module, Box::new(split)))
}

/// Returns `None` if `ramp` has no `llvm.coro.begin`.
fn prepare_coroutine(module: &Module, source: &dyn Source, ramp: GlobalId) -> Result<Option<Coroutine>> {
    let mut body = Body::default();
    source.read_body(ramp, &mut body)?;
    let Some(shape) = shape::build_shape(module, ramp, &mut body)? else { return Ok(None) };
    frame::normalise_allocas(&mut Editor::new(&mut body, &module.types), &shape);
    let mut coroutine = Coroutine { types: module.types.clone(), body, shape, frame: Default::default() };
    let crossings = liveness::find_crossings(&coroutine)?;
    frame::build_frame(&mut coroutine, crossings)?;
    Ok(Some(coroutine))
}

struct NameAllocator(rustc_hash::FxHashSet<Box<[u8]>>);

impl NameAllocator {
    /// Returns `base`, with a numeric suffix if that name is taken.
    fn allocate_name(&mut self, base: &[u8]) -> Box<[u8]> {
        let suffixes = std::iter::once(String::new()).chain((self.0.len()..).map(|number| format!(".{number}")));
        let mut names = suffixes.map(|suffix| Box::<[u8]>::from([base, suffix.as_bytes()].concat()));
        names.find(|name| self.0.insert(name.clone())).expect("the suffixes are unbounded")
    }
}

fn create_local_global(name: Box<[u8]>, position: Position, kind: GlobalKind) -> Global {
    Global { linkage: Linkage::Internal, dso_local: true, ..Global::new(name, position, kind) }
}

fn create_resume_signature() -> Function {
    let params = [Type::PTR.into()].into();
    Function { convention: Default::default(), result: Type::VOID.into(), params, variadic: false, gc: None }
}

fn create_part_global(module: &Module, ramp: GlobalId, abi: &Abi, part: Part) -> Global {
    let ramp = &module.globals[ramp];
    let suffix = match part {
        Part::Continuation(index) => format!(".resume.{index}"),
        Part::Destroy => ".destroy".into(),
        Part::Ramp | Part::Resume | Part::AllEntries => ".resume".into(),
    };
    let signature = match abi {
        Abi::Switched { .. } => create_resume_signature(),
        Abi::Continuation(continuation) => continuation.prototype.clone(),
    };
    let gc = ramp.as_function().and_then(|function| function.gc.clone());
    let name = [&*ramp.name, suffix.as_bytes()].concat().into();
    let mut global = create_local_global(name, ramp.position, GlobalKind::Function(Function { gc, ..signature }));
    // These describe a call of the ramp only.
    let call_flags = FunctionFlags::ALWAYS_INLINE
        | FunctionFlags::NO_RETURN
        | FunctionFlags::WILL_RETURN
        | FunctionFlags::NO_READ
        | FunctionFlags::NO_WRITE
        | FunctionFlags::ARGUMENT_MEMORY_ONLY;
    global.attributes = ramp.attributes.clone();
    global.attributes.flags -= call_flags;
    global.attachments.extend(ramp.attachments.iter().filter(|entry| entry.0 == llc_ir::Attachment::Debug));
    (global.source_size, global.section) = (ramp.source_size, ramp.section.clone());
    global
}

struct SplitSource<'a> {
    source: Box<dyn Source + 'a>,
    coroutines: Vec<Coroutine>,
    /// The index in `coroutines` of each ramp and resume function.
    parts: FxHashMap<GlobalId, (usize, Part)>,
    /// The frame of `llvm.coro.noop`, the function that both of its fields point to, and its type.
    noop_function: Option<(GlobalId, GlobalId, Type)>,
}

impl Source for SplitSource<'_> {
    fn read_body(&self, function: GlobalId, body: &mut Body) -> Result<()> {
        if let Some(&(index, part)) = self.parts.get(&function) {
            *body = self.coroutines[index].instantiate_part(part);
        } else if self.noop_function.is_some_and(|(_, noop_function, _)| noop_function == function) {
            body.clear();
            let (frame, terminator) =
                (body.add_node(Op::Param, Type::PTR, &[]), body.add_node(Op::Return, Type::VOID, &[]));
            body.blocks.push(llc_ir::Block { params: vec![frame], insts: vec![terminator], ..Default::default() });
        } else {
            self.source.read_body(function, body)?;
        }
        Ok(())
    }

    fn read_initializer(&self, global: GlobalId, body: &mut Body) -> Result<Value> {
        match self.noop_function {
            Some((frame, function, ty)) if frame == global => {
                body.clear();
                let address = body.add_constant(Op::Global { global: function, offset: 0 }, Type::PTR, &[]);
                Ok(body.add_constant(Op::Aggregate, ty, &[address; 2]))
            }
            _ => self.source.read_initializer(global, body),
        }
    }

    fn read_metadata<'s>(&'s self, id: MetadataId, node: &mut metadata::Node<'s>) -> Result<()> {
        self.source.read_metadata(id, node)
    }
}
