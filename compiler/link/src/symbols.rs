//! Resolves the symbols of all units to the globals of the linked module.

use std::collections::hash_map::Entry;

use cranelift_entity::{EntityRef, PrimaryMap};
use llc_ir::Linkage::{
    Appending, AvailableExternally, Common, ExternWeak, LinkOnce, LinkOnceOdr, Private, Weak, WeakOdr,
};
use llc_ir::{
    Body, ComdatSelectionKind, Diagnostic, DllStorage, FunctionFlags, Global, GlobalId, GlobalKind, Module, Result,
    Visibility, collect_results,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::runtime_symbols::is_libcall_name;
use crate::source::{Definition, Unit};

/// A global of the linked module, before its id is assigned.
struct Symbol {
    /// The prevailing definition or declaration.
    global: Global,
    unit_index: usize,
    input_id: GlobalId,
}

/// Fills in `module.globals`, and the `globals` and `private_copies` of each unit.
pub fn resolve_symbols(units: &mut [Unit], module: &mut Module) -> Result<PrimaryMap<GlobalId, Definition>> {
    let (mut symbols, mut symbol_indices) = (Vec::<Symbol>::new(), Vec::new());
    let mut by_name = FxHashMap::<&[u8], usize>::default();
    let all_globals = units.iter().enumerate().flat_map(|(unit_index, unit)| {
        unit.input.module.globals.iter().map(move |(input_id, global)| (unit_index, input_id, global))
    });
    collect_results(all_globals.map(|(unit_index, input_id, global)| {
        let symbol = Symbol { global: relocate_global(&units[unit_index], global), unit_index, input_id };
        let is_linked_by_name = !global.linkage.is_local() && !global.name.is_empty();
        match is_linked_by_name.then(|| by_name.entry(global.get_unmangled_name())) {
            Some(Entry::Occupied(entry)) => {
                symbol_indices.push(*entry.get());
                return merge_symbols(module, &mut symbols[*entry.get()], symbol);
            }
            Some(Entry::Vacant(entry)) => _ = entry.insert(symbols.len()),
            None => {}
        }
        symbol_indices.push(symbols.len());
        symbols.push(symbol);
        Ok(())
    }))?;
    rename_local_symbols(&mut symbols, &by_name);

    let mut symbol_indices = symbol_indices.into_iter();
    for unit in units.iter_mut() {
        unit.globals = symbol_indices.by_ref().take(unit.input.module.globals.len()).map(GlobalId::new).collect();
    }
    copy_overridden_definitions(units, module, &mut symbols)?;
    Ok(assign_ids(units, module, symbols))
}

/// Returns `global` with the ids of the linked module. A member of a discarded comdat becomes a declaration, unless it
/// is local.
fn relocate_global(unit: &Unit, global: &Global) -> Global {
    let mut relocated = copy_definition(unit, global);
    if unit.is_in_discarded_comdat(global) && !global.linkage.is_local() {
        relocated.convert_to_declaration();
    }
    relocated
}

fn copy_definition(unit: &Unit, global: &Global) -> Global {
    let mut copy = global.clone();
    copy.position = unit.range.relocate_position(global.position);
    copy.comdat = global.comdat.and_then(|comdat| unit.comdats[comdat]);
    copy.attachments.iter_mut().for_each(|(_, node)| *node = unit.range.relocate_metadata(*node));
    copy
}

/// Whether `new` prevails over `existing`. Returns `None` if both are strong definitions.
fn does_prevail(module: &Module, new: &Global, existing: &Global) -> Option<bool> {
    let get_rank = |global: &Global| match global.linkage {
        ExternWeak => 0,
        _ if !global.is_definition => 1,
        AvailableExternally => 2,
        LinkOnce | LinkOnceOdr => 3,
        Weak | WeakOdr => 4,
        Common => 5,
        _ => 6,
    };
    let get_size =
        |global: &Global| global.as_variable().map(|variable| module.types.get_alloc_size(variable.value_type));
    match (get_rank(new), get_rank(existing)) {
        _ if new.linkage == Appending => Some(false),
        _ if new.linkage == Common && existing.linkage == Common => Some(get_size(new) > get_size(existing)),
        (6, 6) => None,
        (new_rank, existing_rank) => Some(new_rank > existing_rank),
    }
}

fn merge_symbols(module: &Module, symbol: &mut Symbol, mut other: Symbol) -> Result<()> {
    let (existing, new) = (&symbol.global, &other.global);
    let create_error = |message: &str, label| {
        Diagnostic::new_invalid(new.position, format!("`{}` {message}", new.get_display_name()))
            .with_label(existing.position, label)
    };
    let is_appending_mismatch = (new.linkage == Appending) != (existing.linkage == Appending);
    for (differs, message) in [
        (is_appending_mismatch && new.is_definition && existing.is_definition, "is `appending` in only one module"),
        (new.thread_local.is_some() != existing.thread_local.is_some(), "is `thread_local` in only one module"),
        (new.address_space != existing.address_space, "is in different address spaces"),
    ] {
        if differs {
            return Err(create_error(message, "the other symbol"));
        }
    }
    let prevails =
        does_prevail(module, new, existing).ok_or_else(|| create_error("is defined twice", "the first definition"))?;
    if prevails || !existing.is_definition && new.linkage == Appending {
        std::mem::swap(symbol, &mut other);
    }
    merge_properties(&mut symbol.global, &other.global);
    Ok(())
}

/// Restricts `prevailing` to what the users of `other` may also assume.
fn merge_properties(prevailing: &mut Global, other: &Global) {
    if other.visibility == Visibility::Hidden || prevailing.visibility == Visibility::Default {
        prevailing.visibility = other.visibility;
    }
    let has_local_unnamed_addr = |global: &Global| global.unnamed_addr || global.local_unnamed_addr;
    let is_address_insignificant = has_local_unnamed_addr(prevailing) && has_local_unnamed_addr(other);
    prevailing.unnamed_addr &= other.unnamed_addr;
    prevailing.local_unnamed_addr = is_address_insignificant && !prevailing.unnamed_addr;
    if prevailing.linkage == Common && other.linkage == Common {
        prevailing.align = prevailing.align.max(other.align);
    }
    prevailing.attributes.flags |= other.attributes.flags & FunctionFlags::RETURNS_TWICE;
    if !prevailing.is_definition {
        prevailing.dso_local &= other.dso_local;
        if let (GlobalKind::Variable(variable), Some(other)) = (&mut prevailing.kind, other.as_variable()) {
            variable.constant &= other.constant;
        }
    }
    prevailing.infer_dso_local();
}

/// Appends `.N` to each local name that is already taken, or that another unit's code may call implicitly.
fn rename_local_symbols(symbols: &mut [Symbol], external_names: &FxHashMap<&[u8], usize>) {
    let is_named_local = |global: &Global| global.linkage.is_local() && !global.name.is_empty();
    let (mut local_names, mut clashing) = (FxHashSet::<Box<[u8]>>::default(), Vec::new());
    for global in symbols.iter_mut().map(|symbol| &mut symbol.global).filter(|global| is_named_local(global)) {
        let name = global.get_unmangled_name();
        if external_names.contains_key(name) || is_libcall_name(name) || !local_names.insert(name.into()) {
            clashing.push(global);
        }
    }
    let mut suffixes = 1u64..;
    for global in clashing {
        let candidates = suffixes.by_ref().map(|number| format!(".{number}").into_bytes());
        let suffix = { candidates }.find(|suffix| {
            let name = [global.get_unmangled_name(), suffix].concat();
            !external_names.contains_key(&*name) && local_names.insert(name.into())
        });
        global.name = [&*global.name, &suffix.expect("the suffixes are unbounded")].concat().into();
    }
}

/// Keeps a private copy of each overridden definition that an ELF linker would also keep: the target of a prevailing
/// alias or ifunc, and a variable in a `nodeduplicate` comdat.
fn copy_overridden_definitions(units: &mut [Unit], module: &Module, symbols: &mut Vec<Symbol>) -> Result<()> {
    let mut body = Body::default();
    for (unit_index, unit) in units.iter_mut().enumerate() {
        let is_overridden = |symbols: &[Symbol], id: GlobalId| {
            let symbol = &symbols[unit.globals[id].index()];
            (symbol.unit_index, symbol.input_id) != (unit_index, id) || !symbol.global.is_definition
        };
        let is_kept = |(id, global): &(GlobalId, &Global)| match global.comdat.and_then(|comdat| unit.comdats[comdat]) {
            _ if global.is_indirect_symbol() => !is_overridden(symbols, *id),
            Some(comdat) => {
                global.as_variable().is_some() && module.comdats[comdat].selection == ComdatSelectionKind::NoDeduplicate
            }
            None => false,
        };
        let mut worklist: Vec<_> = unit.input.module.globals.iter().filter(is_kept).map(|(id, _)| id).collect();
        let (mut visited, mut private_copies) = (FxHashSet::default(), FxHashMap::default());
        while let Some(id) = worklist.pop() {
            let original = unit.get_global(id);
            if !visited.insert(id) {
                continue;
            }
            if is_overridden(symbols, id) {
                let mut global = copy_definition(unit, original);
                (global.name, global.linkage, global.dso_local) = (Box::default(), Private, true);
                (global.visibility, global.dll_storage) = (Visibility::Default, DllStorage::None);
                private_copies.insert(id, GlobalId::new(symbols.len()));
                symbols.push(Symbol { global, unit_index, input_id: id });
            }
            if original.is_indirect_symbol() {
                unit.read_unlinked_initializer(id, &mut body)?;
                worklist.extend(body.iter_referenced_globals());
            }
        }
        unit.private_copies = private_copies;
    }
    Ok(())
}

/// Moves `symbols` into `module` in the order of their ids, and converts the symbol indices in `units` to those ids.
fn assign_ids(units: &mut [Unit], module: &mut Module, symbols: Vec<Symbol>) -> PrimaryMap<GlobalId, Definition> {
    let mut symbols: Vec<_> = symbols.into_iter().enumerate().collect();
    symbols.sort_by_cached_key(|(_, symbol)| (symbol.global.kind.get_order(), symbol.unit_index, symbol.input_id));
    let (mut ids, mut definitions) = (vec![GlobalId::new(0); symbols.len()], PrimaryMap::with_capacity(symbols.len()));
    for (symbol_index, Symbol { global, unit_index, input_id }) in symbols {
        definitions.push(Definition::Input { unit_index, global: input_id, is_indirect: global.is_indirect_symbol() });
        ids[symbol_index] = module.globals.push(global);
    }
    for unit in units {
        unit.globals.values_mut().chain(unit.private_copies.values_mut()).for_each(|id| *id = ids[id.index()]);
    }
    definitions
}
