//! Interprocedural constant propagation: finds the parameters that receive the same constant from every call.

use llc_ir::{BlockId, GlobalId, Module, Op, Param, ParamFlags};
use rustc_hash::FxHashMap;

use super::References;
use crate::constant_globals::is_referenceable;
use crate::editor::Editor;

#[derive(Clone, Copy, PartialEq)]
pub enum Argument {
    /// A constant without operands.
    Constant(Op),
    CallerParam(usize),
    Varying,
}

/// Maps a function and a parameter index to the constant value of that parameter.
pub type ConstantArguments = FxHashMap<(GlobalId, u32), Op>;

/// `callers` lists the live functions, callers before callees except in cycles. `has_known_callers` returns whether all
/// uses of a function are direct calls.
pub fn find_constant_arguments(
    module: &Module,
    references: &[References],
    callers: impl Iterator<Item = GlobalId> + Clone,
    has_known_callers: impl Fn(GlobalId) -> bool,
) -> ConstantArguments {
    let mut incoming = FxHashMap::<GlobalId, Vec<(GlobalId, u32, Argument)>>::default();
    for caller in callers.clone() {
        for &(callee, index, argument) in &references[caller.as_u32() as usize].arguments {
            let is_forwarded = caller == callee && argument == Argument::CallerParam(index as usize);
            if has_known_callers(callee) && !is_forwarded {
                incoming.entry(callee).or_default().push((caller, index, argument));
            }
        }
    }
    let mut constants = ConstantArguments::default();
    for callee in callers {
        let (Some(mut arguments), Some(function)) = (incoming.remove(&callee), module.globals[callee].as_function())
        else {
            continue;
        };
        arguments.sort_by_key(|entry| entry.1);
        for group in arguments.chunk_by(|a, b| a.1 == b.1) {
            let mut values = group.iter().map(|&(caller, _, argument)| match argument {
                Argument::Constant(Op::Global { global, .. }) if !is_referenceable(&module.globals[global]) => None,
                Argument::Constant(op) => Some(op),
                Argument::CallerParam(index) => constants.get(&(caller, index as u32)).copied(),
                Argument::Varying => None,
            });
            let (index, first) = (group[0].1, values.next().flatten());
            if let Some(op) = first
                && is_passed_by_value(&function.params[index as usize])
                && values.all(|value| value == first)
            {
                constants.insert((callee, index), op);
            }
        }
    }
    constants
}

/// Whether the attributes of `param` give its argument no meaning beyond its value.
pub(super) fn is_passed_by_value(param: &Param) -> bool {
    (ParamFlags::ZERO_EXT | ParamFlags::SIGN_EXT | ParamFlags::NO_ALIAS).contains(param.attributes.flags)
}

/// Replaces the constant parameters of the current function. Returns whether there are any.
pub fn apply_constant_arguments(editor: &mut Editor) -> bool {
    let (mut changed, Some(call_graph)) = (false, editor.context.get_call_graph()) else { return false };
    for index in 0..editor[BlockId::ENTRY].params.len() {
        if let Some(op) = call_graph.get_constant_argument(editor.function, index) {
            let param = editor[BlockId::ENTRY].params[index];
            let constant = editor.get_constant(op, editor.get_type(param));
            editor.replace_all_uses(param, constant);
            changed = true;
        }
    }
    editor.apply_replacements();
    changed
}
