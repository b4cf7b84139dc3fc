//! The object file data of one global. It is built in the global's parallel job, to minimise the work of the serial
//! merge.

mod constant;
pub(crate) mod data;
pub(crate) mod eh_frame;
pub(crate) mod lsda;

use llc_ir::{Body, FunctionFlags, Global, GlobalId, GlobalKind, Intrinsic, Linkage, Op, Result, Value};

use self::constant::Evaluator;
use self::data::ConstantData;
use self::lsda::Lsda;
use crate::{ExceptionTable, MachineCode, Plan};

/// The default value represents a global that emits nothing.
#[derive(Debug, Default)]
pub struct Fragment(pub(crate) FragmentKind);

#[derive(Debug, Default)]
pub(crate) enum FragmentKind {
    #[default]
    Empty,
    Function(Box<Function>),
    Variable(ConstantData),
    /// An alias or an ifunc. If `base` is `None`, `offset` is an absolute address.
    Alias {
        base: Option<GlobalId>,
        offset: u64,
    },
    /// `llvm.used`
    Retained(Vec<GlobalId>),
    /// `llvm.global_ctors` or `llvm.global_dtors`
    Structors(&'static str, Vec<Structor>),
}

#[derive(Debug)]
pub(crate) struct Function {
    pub code: MachineCode,
    pub initialises_trampoline: bool,
    pub prefix: Option<ConstantData>,
    pub prologue: Option<ConstantData>,
    /// The function's FDE for `.eh_frame`.
    pub fde: Vec<u8>,
    pub lsda: Option<Lsda>,
    /// See [`Body::max_branch_count`].
    pub max_branch_count: u64,
}

#[derive(Debug)]
pub(crate) struct Structor {
    pub priority: u16,
    pub function: ConstantData,
    /// The comdat key: the linker discards the entry if it discards this global.
    pub key: Option<GlobalId>,
}

impl Fragment {
    pub fn from_function(plan: &Plan, id: GlobalId, body: &Body, mut code: MachineCode) -> Result<Self> {
        let evaluator = Evaluator::new(plan, id, body);
        let build_data = |value: Option<Value>| value.map(|value| ConstantData::new(&evaluator, value)).transpose();
        let (prefix, prologue) = (build_data(body.prefix)?, build_data(body.prologue)?);
        let lsda = build_lsda(&evaluator, &mut code);
        let cfi_instructions = std::mem::take(&mut code.cfi_instructions);
        let fde = eh_frame::encode_fde(plan.target, code.bytes.len() as u32, cfi_instructions, lsda.is_some())?;
        code.debug = Default::default();
        let mut insts = body.blocks.values().flat_map(|block| &block.insts);
        let initialises_trampoline =
            insts.any(|&inst| matches!(body[inst].op, Op::Intrinsic(Intrinsic::InitTrampoline)));
        Ok(Self(FragmentKind::Function(Box::new(Function {
            code,
            prefix,
            prologue,
            fde,
            lsda,
            max_branch_count: body.max_branch_count,
            initialises_trampoline,
        }))))
    }

    /// `value` is the result of [`llc_ir::Source::read_initializer`].
    pub fn from_initializer(plan: &Plan, id: GlobalId, body: &Body, value: Value) -> Result<Self> {
        let evaluator = Evaluator::new(plan, id, body);
        let global = evaluator.global;
        let is_variable = matches!(global.kind, GlobalKind::Variable(_));
        Ok(Self(match &*global.name {
            b"llvm.used" if is_variable => FragmentKind::Retained(collect_retained_globals(&evaluator, value)),
            b"llvm.global_ctors" if is_variable => {
                FragmentKind::Structors(".init_array", collect_structors(&evaluator, value)?)
            }
            b"llvm.global_dtors" if is_variable => {
                FragmentKind::Structors(".fini_array", collect_structors(&evaluator, value)?)
            }
            _ if is_unsupported_appending_global(global) => {
                return Err(evaluator.create_unsupported_error(
                    value,
                    "unsupported `appending` linkage: only LLVM's intrinsic global variables may use it",
                ));
            }
            _ if !plan.has_definition(id) => FragmentKind::Empty,
            _ if is_variable => FragmentKind::Variable(ConstantData::new(&evaluator, value)?),
            _ => match evaluator.evaluate_scalar(value)? {
                constant::RelocatableValue { plus, minus: None, offset } => {
                    FragmentKind::Alias { base: plus.map(|term| term.global), offset: offset as u64 }
                }
                _ => {
                    return Err(
                        evaluator.create_unsupported_error(value, "an alias cannot be the difference of two addresses")
                    );
                }
            },
        }))
    }
}

fn is_unsupported_appending_global(global: &Global) -> bool {
    global.linkage == Linkage::Appending
        && &*global.name != b"llvm.compiler.used"
        && global.section.as_deref() != Some(b"llvm.metadata")
}

/// Returns the elements of the constant array or struct `value`, or an empty slice for `zeroinitializer`.
fn get_aggregate_elements<'b>(evaluator: &Evaluator<'b>, value: Value) -> &'b [Value] {
    if evaluator.body[value].op == Op::Aggregate { evaluator.body.get_operands(value) } else { &[] }
}

fn collect_retained_globals(evaluator: &Evaluator, list: Value) -> Vec<GlobalId> {
    get_aggregate_elements(evaluator, list)
        .iter()
        .filter_map(|&member| evaluator.get_referenced_global(member))
        .collect()
}

fn collect_structors(evaluator: &Evaluator, list: Value) -> Result<Vec<Structor>> {
    let mut structors = Vec::new();
    for &entry in get_aggregate_elements(evaluator, list) {
        let &[priority, function, ref key @ ..] = get_aggregate_elements(evaluator, entry) else { break };
        let function = ConstantData::new(evaluator, function)?;
        if function.is_zero() {
            break; // A null function pointer terminates the list.
        }
        let priority = evaluator.evaluate_scalar(priority)?.offset.try_into().unwrap_or(u16::MAX);
        let key = key.first().and_then(|&key| evaluator.get_referenced_global(key));
        // Only the module that defines `key` emits the entry.
        if key.is_none_or(|key| evaluator.plan.has_definition(key)) {
            structors.push(Structor { priority, function, key });
        }
    }
    structors.sort_by_key(|structor| structor.priority);
    Ok(structors)
}

/// These personality routines are no-ops in a frame without landing pads. Any other one may have to run for every
/// frame.
const KNOWN_PERSONALITIES: [&[u8]; 5] = [
    b"__gxx_personality_v0",
    b"__gcc_personality_v0",
    b"__gnat_eh_personality",
    b"__objc_personality_v0",
    b"rust_eh_personality",
];

fn build_lsda(evaluator: &Evaluator, code: &mut MachineCode) -> Option<Lsda> {
    let size = code.bytes.len() as u32;
    let Some(value) = evaluator.body.personality else {
        return code.exceptions.take().map(|table| Lsda::new(None, &table, size));
    };
    let personality = evaluator.get_referenced_global(value);
    let flags = evaluator.global.attributes.flags;
    let may_unwind = !flags.contains(FunctionFlags::NO_UNWIND) || flags.contains(FunctionFlags::UNWIND_TABLE);
    let is_unknown = |id| !KNOWN_PERSONALITIES.contains(&evaluator.plan.get_symbol_name(id));
    let needs_lsda = may_unwind && personality.is_some_and(is_unknown);
    let table = code.exceptions.take().or_else(|| needs_lsda.then(ExceptionTable::default));
    // As in llc, no LSDA is emitted if the personality is not a global (for example `null`), so the unwinder skips the
    // landing pads.
    personality.and(table).map(|table| Lsda::new(personality, &table, size))
}
