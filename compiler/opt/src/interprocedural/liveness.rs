//! Global dead-code elimination: finds the globals that are reachable from the exported symbols.

use cranelift_entity::{EntitySet, SecondaryMap};
use llc_ir::metadata::{Node, Operand};
use llc_ir::{Attachment, ComdatId, Global, GlobalId, Intrinsic, LibraryFunction, Linkage, Module, Source};
use rustc_hash::FxHashSet;

use super::References;

/// Returns the globals that may be referenced other than by an operand in this module.
pub fn find_root_globals(module: &Module, source: &dyn Source, references: &[References]) -> EntitySet<GlobalId> {
    // llc emits every definition, so assembly can refer to a local symbol that is not listed in `llvm.used`.
    let assembly = module.assembly.iter().map(|line| &*line.1).chain(references.iter().map(|entry| &*entry.assembly));
    let assembly: Vec<&[u8]> = assembly.filter(|text| !text.is_empty()).collect();
    let mut symbol_names: FxHashSet<&[u8]> = assembly.iter().flat_map(|text| iter_words(text)).collect();
    // A name with the prefix `\01` denotes the same symbol as the name without it.
    symbol_names
        .extend(module.globals.values().filter_map(|global| global.name.strip_prefix(&[1])).flat_map(iter_words));
    let mut roots = EntitySet::with_capacity(module.globals.len());
    for (id, global) in &module.globals {
        let prefix: &[u8] =
            if global.linkage == Linkage::Private && !global.name.starts_with(&[1]) { b".L" } else { b"" };
        let may_be_named = || iter_words(&[prefix, &global.name].concat()).all(|word| symbol_names.contains(word));
        if !is_discardable(global) || !symbol_names.is_empty() && may_be_named() {
            roots.insert(id);
        }
        let mut node = Node::default();
        // Linkage reports an invalid attachment.
        if let Some(metadata) = global.find_attachment(Attachment::Associated)
            && source.read_metadata(metadata, &mut node).is_ok()
            && let [Operand::Global(associated)] = node.elements[..]
        {
            roots.extend([id, associated]);
        }
    }
    roots
}

fn iter_words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_').filter(|word| !word.is_empty())
}

/// The linker or the loader may read an explicit section without any reference to its symbols.
fn is_discardable(global: &Global) -> bool {
    use Linkage::*;
    match global.linkage {
        _ if global.section.is_some() && global.as_function().is_none() => false,
        Private | AvailableExternally => true,
        Internal | LinkOnce | LinkOnceOdr => global.as_variable().is_some() || !is_runtime_function_name(&global.name),
        _ => false,
    }
}

/// Whether code generation may emit a call to a function called `name`.
fn is_runtime_function_name(name: &[u8]) -> bool {
    const MAX_NAME_LENGTH: usize = 32;
    let is_math_function = |name: &[u8]| {
        matches!(name, b"fmod" | b"fmin" | b"fmax")
            || Intrinsic::ALL.iter().any(|other| other.name().as_bytes() == name)
    };
    name.len() <= MAX_NAME_LENGTH
        && (name.starts_with(b"__") && !name.starts_with(b"__cxx_")
            || matches!(name, b"_Unwind_Resume" | b"mcount" | b"_mcount")
            || LibraryFunction::from_name(name).is_some_and(|function| function != LibraryFunction::Allocate)
            || is_math_function(name)
            || [&b"f"[..], b"l", b"f128"].iter().filter_map(|suffix| name.strip_suffix(*suffix)).any(is_math_function))
}

/// `references` is indexed by global id. The members of a COMDAT group are kept or discarded together.
pub fn find_live_globals(
    module: &Module,
    roots: &EntitySet<GlobalId>,
    references: &[References],
) -> EntitySet<GlobalId> {
    let mut comdat_members = SecondaryMap::<ComdatId, Vec<GlobalId>>::new();
    for (id, global) in &module.globals {
        global.comdat.into_iter().for_each(|comdat| comdat_members[comdat].push(id));
    }
    let (mut live, mut worklist): (_, Vec<GlobalId>) = (roots.clone(), roots.iter().collect());
    while let Some(id) = worklist.pop() {
        let members = module.globals[id].comdat.map(|comdat| std::mem::take(&mut comdat_members[comdat]));
        let used = references[id.as_u32() as usize].uses.iter().map(|entry| entry.0);
        worklist.extend(used.chain(members.into_iter().flatten()).filter(|&other| live.insert(other)));
    }
    live
}
