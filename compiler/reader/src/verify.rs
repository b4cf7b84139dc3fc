//! Verifies globals. Instructions are verified as they are built.

use llc_ir::{
    Attachment, Body, Compound, Diagnostic, DllStorage, Function, Global, GlobalId, GlobalKind, Linkage, Module, Op,
    Param, ParamFlags, Result, Source, Type, Types, Value, Variable, Visibility, collect_results,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::types::TypeChecker;

pub fn verify_module(module: &Module, source: &impl Source) -> Result<()> {
    let check = |global| check_global(&module.types, global).map_err(|error| attach_global_name(global, error));
    collect_results(module.globals.values().map(check))?;
    crate::sanitizers::check_instrumentation(module)?;
    check_indirect_symbols(module, source)
}

/// Records the name of `global` in `error`, unless it already names a global.
#[cold]
pub fn attach_global_name(global: &Global, mut error: Box<Diagnostic>) -> Box<Diagnostic> {
    error.global.get_or_insert_with(|| global.get_display_name());
    error
}

fn require_condition(condition: bool, global: &Global, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Diagnostic::new_invalid(global.position, message)) }
}

fn check_global(types: &Types, global: &Global) -> Result<()> {
    use Linkage::*;
    let check_rule = |condition, check_rule| require_condition(condition, global, check_rule);
    let linkage = global.linkage;
    if global.is_definition {
        check_rule(linkage != ExternWeak, "a definition cannot be `extern_weak`")?;
    } else {
        check_rule(matches!(linkage, External | ExternWeak), "a declaration must be `external` or `extern_weak`")?;
    }
    let is_emitted = global.is_definition && linkage != AvailableExternally;
    check_rule(global.comdat.is_none() || is_emitted, "a declaration cannot be in a comdat")?;
    if linkage.is_local() {
        check_rule(
            global.visibility == Visibility::Default,
            "a `private` or `internal` symbol must have default visibility",
        )?;
        check_rule(
            global.dll_storage == DllStorage::None,
            "a `private` or `internal` symbol cannot have a DLL storage class",
        )?;
    }
    check_rule(global.dll_storage != DllStorage::Import || !is_emitted, "a definition cannot be `dllimport`")?;
    check_rule(!global.name.contains(&0), "a symbol name cannot contain a NUL byte")?;
    for &(kind, _) in global.attachments.iter().filter(|_| is_emitted) {
        if let Attachment::Unsupported(name) = kind {
            return Err(Diagnostic::new_unsupported(
                global.position,
                format!("the metadata `!{name}` is not supported"),
            ));
        }
    }
    let checker = TypeChecker { types, position: global.position };
    match &global.kind {
        GlobalKind::Variable(variable) => return check_variable(checker, global, variable),
        GlobalKind::Function(function) => check_function(checker, global, function)?,
        GlobalKind::Alias { .. } | GlobalKind::IFunc => {}
    }
    check_rule(!matches!(linkage, Common | Appending), "only a variable can be `common` or `appending`")
}

fn check_variable(checker: TypeChecker, global: &Global, variable: &Variable) -> Result<()> {
    let check_rule = |condition, check_rule| require_condition(condition, global, check_rule);
    let (types, ty) = (checker.types, variable.value_type);
    let is_opaque = types.get_compound(ty).is_some() && !checker.is_function(ty);
    if global.is_definition || !is_opaque || checker.find_unsupported_type(ty).is_some_and(|part| part.starts_with('<'))
    {
        checker.require_sized_type(ty)?;
    }
    let element = match types.get_compound(ty) {
        Some(&Compound::Array { element, .. }) => Some(element),
        _ => None,
    };
    match global.linkage {
        Linkage::Appending => check_rule(element.is_some(), "only an array can be `appending`")?,
        Linkage::Common => {
            check_rule(!variable.constant, "a `common` variable cannot be constant")?;
            check_rule(global.comdat.is_none(), "a `common` variable cannot be in a comdat")?;
        }
        _ => {}
    }
    let (is_well_typed, expected_element) = match &*global.name {
        b"llvm.used" | b"llvm.compiler.used" => (element.is_some_and(Type::is_pointer), "pointers"),
        b"llvm.global_ctors" | b"llvm.global_dtors" => {
            let is_entry = |entry| match types.get_compound(entry) {
                Some(Compound::Struct { fields, .. }) => {
                    matches!(&**fields, [Type::I32, rest @ ..]
                        if matches!(rest.len(), 1 | 2) && rest.iter().all(|field| field.is_pointer()))
                }
                _ => false,
            };
            (element.is_some_and(is_entry), "`{ i32, ptr, ptr }`")
        }
        _ => return Ok(()),
    };
    let condition = !global.is_definition || is_well_typed && global.linkage == Linkage::Appending;
    require_condition(
        condition,
        global,
        &format!("`{}` must be an `appending` array of {expected_element}", global.get_display_name()),
    )
}

fn check_function(checker: TypeChecker, global: &Global, function: &Function) -> Result<()> {
    if global.name.starts_with(b"llvm.") {
        return require_condition(!global.is_definition, global, "a function named `llvm.*` cannot be defined");
    }
    for param in function.params.iter().chain([&function.result]) {
        require_condition(
            !matches!(param.ty, Type::METADATA | Type::TOKEN),
            global,
            "only intrinsics can have `metadata` or `token` parameters or results",
        )?;
        if global.is_definition && param.ty != Type::VOID {
            check_param(checker, param)?;
        }
    }
    Ok(())
}

/// Checks a parameter, an argument or a result against its attributes.
#[inline]
pub fn check_param(checker: TypeChecker, param: &Param) -> Result<()> {
    checker.require_sized_type(param.ty)?;
    if param.attributes.flags.is_empty() { Ok(()) } else { check_param_attributes(checker, param) }
}

fn check_param_attributes(checker: TypeChecker, Param { ty, attributes }: &Param) -> Result<()> {
    let report_invalid = |message: &str| Err(Diagnostic::new_invalid(checker.position, message));
    let memory_flags = ParamFlags::BY_VAL | ParamFlags::STRUCT_RET | ParamFlags::IN_ALLOCA | ParamFlags::PREALLOCATED;
    let extension_flags = ParamFlags::ZERO_EXT | ParamFlags::SIGN_EXT;
    if attributes.flags.contains(extension_flags) {
        return report_invalid("the attributes `zeroext` and `signext` are mutually exclusive");
    }
    if attributes.flags.intersects(extension_flags) && !checker.types.get_lane_type(*ty).is_int() {
        return report_invalid("the attributes `zeroext` and `signext` apply only to integers");
    }
    if attributes.flags.intersects(memory_flags | ParamFlags::SWIFT_ERROR) && !ty.is_pointer() {
        return report_invalid("the attributes `byval`, `sret`, `inalloca` and `swifterror` apply only to pointers");
    }
    if (attributes.flags & (memory_flags | ParamFlags::NEST)).bits().count_ones() > 1 {
        return report_invalid("the attributes `byval`, `sret`, `inalloca` and `nest` are mutually exclusive");
    }
    match attributes.pointee {
        _ if !attributes.flags.contains(ParamFlags::BY_VAL) => Ok(()),
        Some(pointee) => checker.require_sized_type(pointee),
        None => report_invalid("the attribute `byval` requires a type argument, as in `byval(i32)`"),
    }
}

/// Checks that the initialiser `value` is zero if `global` has `common` linkage.
pub fn check_initializer(global: &Global, body: &Body, value: Value) -> Result<()> {
    let is_zero = matches!(body[value].op, Op::Zero | Op::Scalar(0));
    require_condition(
        is_zero || global.linkage != Linkage::Common,
        global,
        "a `common` variable must be initialised to zero",
    )
}

/// Checks that every alias and ifunc resolves to a definition.
fn check_indirect_symbols(module: &Module, source: &impl Source) -> Result<()> {
    let mut body = Body::default();
    let mut targets = FxHashMap::default();
    let iter_indirect_symbols = || module.globals.iter().filter(|(_, global)| global.is_indirect_symbol());
    for (id, global) in iter_indirect_symbols() {
        source.read_initializer(id, &mut body)?;
        let mut referenced: Vec<_> = body.iter_referenced_globals().collect();
        referenced.dedup();
        let is_defined = |&target: &GlobalId| {
            let target = &module.globals[target];
            let is_available_externally = |global: &Global| global.linkage == Linkage::AvailableExternally;
            target.is_definition && (is_available_externally(global) || !is_available_externally(target))
        };
        require_condition(referenced.iter().all(is_defined), global, "an alias or an ifunc must point to a definition")
            .map_err(|error| attach_global_name(global, error))?;
        targets.insert(id, referenced);
    }
    let mut visited = FxHashSet::default();
    let mut on_path = FxHashSet::default();
    for (id, global) in iter_indirect_symbols() {
        if matches!(global.kind, GlobalKind::IFunc) {
            let is_not_variable = |&target: &GlobalId| module.globals[target].as_variable().is_none();
            require_condition(
                matches!(&targets[&id][..], [resolver] if is_not_variable(resolver)),
                global,
                "an ifunc's resolver must be a function",
            )?;
        }
        let mut path = vec![(id, 0)];
        on_path.insert(id);
        while let Some((alias, next_index)) = path.pop() {
            let Some(&target) = targets[&alias].get(next_index) else {
                on_path.remove(&alias);
                visited.insert(alias);
                continue;
            };
            path.push((alias, next_index + 1));
            if targets.contains_key(&target) && !visited.contains(&target) {
                let global = &module.globals[target];
                require_condition(on_path.insert(target), global, "aliases cannot form a cycle")
                    .map_err(|error| attach_global_name(global, error))?;
                path.push((target, 0));
            }
        }
    }
    Ok(())
}
