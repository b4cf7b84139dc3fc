//! Rejects globals that are valid IR but cannot be represented in ELF.

use llc_ir::{ComdatSelectionKind, Diagnostic, Global, Module, Result};

pub(crate) fn validate_globals(module: &Module) -> Result<()> {
    module.globals.values().try_for_each(|global| validate_global(module, global))
}

fn validate_global(module: &Module, global: &Global) -> Result<()> {
    let create_error =
        |reason: &str| Diagnostic::new_unsupported(global.position, format!("{}: {reason}", global.get_display_name()));
    let comdat = global.comdat.map(|comdat| &module.comdats[comdat]);
    let names = [Some(&*global.name), global.section.as_deref(), comdat.map(|comdat| &*comdat.name)];
    if names.into_iter().flatten().any(|name| name.contains(&0)) {
        return Err(create_error("ELF symbol, section and comdat names cannot contain a NUL byte"));
    }
    if *global.name == [1] {
        return Err(create_error("the symbol name is empty after its mangling escape prefix is removed"));
    }
    if let Some(comdat) = comdat
        && !matches!(comdat.selection, ComdatSelectionKind::Any | ComdatSelectionKind::NoDeduplicate)
    {
        return Err(create_error("unsupported comdat selection kind: ELF has only `any` and `nodeduplicate` comdats")
            .with_label(comdat.position, "the comdat is defined here"));
    }
    if global.as_variable().is_some_and(|variable| variable.sanitize_memtag) && global.is_definition {
        return Err(create_error("unsupported attribute `sanitize_memtag`: it requires the Android dynamic loader"));
    }
    Ok(())
}
