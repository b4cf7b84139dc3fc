//! Makes the definitions of a whole program local, and removes those that are unreachable.

use cranelift_entity::{EntityRef, SecondaryMap};
use llc_ir::metadata::{Node, Operand};
use llc_ir::{
    Attachment, Body, Callee, Diagnostic, DllStorage, Global, GlobalId, Linkage, Module, Position, Source, Visibility,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::runtime_symbols::is_reachable_from_runtime;

/// The globals that one definition uses.
#[derive(Clone, Default)]
struct References {
    /// The globals whose address appears in its IR.
    direct: Vec<GlobalId>,
    /// The globals that are named by its inline assembly, or listed by it if it is `llvm.used`.
    opaque: Vec<GlobalId>,
    is_invalid: bool,
}

type NameIndex<'m> = FxHashMap<&'m [u8], GlobalId>;

/// Returns `module` with internal linkage for every definition that is not in `exports` and that neither assembly nor
/// the runtime libraries can reach. Unreachable definitions become declarations.
pub fn internalise_program(module: &Module, source: &dyn Source, exports: &[&str], is_parallel: bool) -> Module {
    let names: NameIndex = module.globals.iter().map(|(id, global)| (global.get_unmangled_name(), id)).collect();
    let collect = |body: &mut Body, index| collect_references(module, source, &names, GlobalId::new(index), body);
    let references: Vec<_> = if is_parallel {
        (0..module.globals.len()).into_par_iter().map_init(Body::default, collect).collect()
    } else {
        let mut body = Body::default();
        (0..module.globals.len()).map(|index| collect(&mut body, index)).collect()
    };

    // Each entry is a reachable global, and whether it must keep its linkage.
    let mut worklist: Vec<_> = exports.iter().filter_map(|name| Some((*names.get(name.as_bytes())?, true))).collect();
    worklist.extend(module.assembly.iter().flat_map(|(_, line)| find_named_globals(&names, line)).map(|id| (id, true)));
    let mut comdat_members = SecondaryMap::<_, Vec<GlobalId>>::new();
    for (id, global) in module.globals.iter().filter(|(_, global)| global.is_definition) {
        // The compilation of an invalid definition reports its error. A section may be used as a table.
        if is_implicitly_exported(global) || global.section.is_some() || references[id.index()].is_invalid {
            worklist.push((id, is_implicitly_exported(global)));
        }
        global.comdat.iter().for_each(|&comdat| comdat_members[comdat].push(id));
    }
    let (mut reachable, mut preserved) = (FxHashSet::default(), FxHashSet::default());
    while let Some((id, is_preserved)) = worklist.pop() {
        // The linker may replace a comdat only as a whole.
        if is_preserved
            && preserved.insert(id)
            && let Some(comdat) = module.globals[id].comdat
        {
            worklist.extend(std::mem::take(&mut comdat_members[comdat]).into_iter().map(|member| (member, true)));
        }
        if reachable.insert(id) {
            let References { direct, opaque, .. } = &references[id.index()];
            worklist.extend(direct.iter().map(|&id| (id, false)).chain(opaque.iter().map(|&id| (id, true))));
        }
    }

    let mut internalised = module.clone();
    // A linker reports a missing `main`.
    for name in exports.iter().filter(|&&name| name != "main" && !names.contains_key(name.as_bytes())) {
        internalised
            .warnings
            .push(*Diagnostic::new_warning(Position::NONE, format!("no input defines the export `{name}`")));
    }
    for (id, global) in internalised.globals.iter_mut().filter(|(id, _)| !preserved.contains(id)) {
        if !reachable.contains(&id) {
            global.convert_to_declaration();
            global.visibility = Visibility::Default; // Otherwise the object would have an undefined symbol.
        } else if global.is_definition && global.linkage != Linkage::AvailableExternally {
            global.linkage = if global.linkage.is_local() { global.linkage } else { Linkage::Internal };
            (global.visibility, global.comdat, global.dso_local) = (Visibility::Default, None, true);
        }
    }
    internalised
}

fn is_implicitly_exported(global: &Global) -> bool {
    let is_inline_function =
        global.as_function().is_some() && matches!(global.linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr);
    match global.linkage {
        Linkage::Private | Linkage::Internal | Linkage::AvailableExternally => false,
        Linkage::Appending => true,
        _ => {
            global.dll_storage == DllStorage::Export
                || is_reachable_from_runtime(global.get_unmangled_name(), is_inline_function)
        }
    }
}

fn collect_references(
    module: &Module,
    source: &dyn Source,
    names: &NameIndex,
    id: GlobalId,
    body: &mut Body,
) -> References {
    let (global, mut references) = (&module.globals[id], References::default());
    if !global.is_definition {
        return references;
    }
    let result = if global.as_function().is_some() {
        source.read_body(id, body)
    } else {
        source.read_initializer(id, body).map(drop)
    };
    references.is_invalid = result.is_err();
    if references.is_invalid {
        return references;
    }
    let is_used_list = matches!(&*global.name, b"llvm.used" | b"llvm.compiler.used");
    if is_used_list { &mut references.opaque } else { &mut references.direct }.extend(body.iter_referenced_globals());
    for call in body.calls.values() {
        if let Callee::Asm(asm) = &call.callee {
            references.opaque.extend(find_named_globals(names, &asm.template));
        }
    }
    let mut node = Node::default();
    if let Some(associated) = global.find_attachment(Attachment::Associated)
        && source.read_metadata(associated, &mut node).is_ok()
        && let [Operand::Global(target)] = node.elements[..]
    {
        references.direct.push(target);
    }
    references.direct.sort_unstable();
    references.direct.dedup();
    references
}

/// Returns the globals whose names appear in `assembly`, with or without quotes. `$` is both a name character and the
/// prefix of an immediate.
fn find_named_globals(names: &NameIndex, assembly: &[u8]) -> Vec<GlobalId> {
    let identifiers =
        assembly.split(|&byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.$".contains(&byte));
    let without_dollars = identifiers.clone().flat_map(|identifier| identifier.split(|&byte| byte == b'$'));
    let candidates = identifiers.chain(without_dollars).chain(assembly.split(|&byte| byte == b'"'));
    let with_private_names = candidates.flat_map(|name| [name, name.strip_prefix(b".L").unwrap_or_default()]);
    with_private_names.filter(|name| !name.is_empty()).filter_map(|name| names.get(name).copied()).collect()
}
