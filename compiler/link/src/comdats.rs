//! Selects one unit's copy of each comdat.

use std::collections::hash_map::Entry;

use llc_ir::ComdatSelectionKind::{Any, ExactMatch, Largest, NoDeduplicate, SameSize};
use llc_ir::{Body, Comdat, ComdatId, Diagnostic, GlobalId, GlobalKind, Module, Op, Result, Value};
use rustc_hash::FxHashMap;

use crate::source::Unit;

/// The copy of a comdat that is selected so far.
struct Selection {
    unit_index: usize,
    /// The comdat's id in that unit.
    input_id: ComdatId,
    linked_id: ComdatId,
    is_duplicated: bool,
}

/// Fills in `module.comdats` and the `comdats` of each unit.
pub fn select_comdats(units: &mut [Unit], module: &mut Module) -> Result<()> {
    let mut selections = FxHashMap::<&[u8], Selection>::default();
    let mut variables = KeyVariables { units, by_name: FxHashMap::default() };
    let mut linked_ids: Vec<_> = units.iter().map(|unit| unit.comdats.clone()).collect();
    for (unit_index, unit) in units.iter().enumerate() {
        for (input_id, comdat) in &unit.input.module.comdats {
            let comdat_position = unit.range.relocate_position(comdat.position);
            let relocated = || Comdat { position: comdat_position, ..comdat.clone() };
            let selection = match selections.entry(&comdat.name) {
                Entry::Vacant(entry) => {
                    let linked_id = module.comdats.push(relocated());
                    linked_ids[unit_index].push(Some(linked_id));
                    entry.insert(Selection { unit_index, input_id, linked_id, is_duplicated: false });
                    continue;
                }
                Entry::Occupied(entry) => entry.into_mut(),
            };
            selection.is_duplicated = true;
            let linked = &mut module.comdats[selection.linked_id];
            let first_position = linked.position;
            let create_error = |reason: &str| {
                let message = format!("cannot link the comdat `${}`: {reason}", String::from_utf8_lossy(&comdat.name));
                Diagnostic::new_invalid(comdat_position, message).with_label(first_position, "the other comdat")
            };
            linked.selection = match (linked.selection, comdat.selection) {
                (first, second) if first == second => first,
                (Any, Largest) | (Largest, Any) => Largest,
                _ => return Err(create_error("its selection kinds differ")),
            };
            let mut is_selected = linked.selection == NoDeduplicate;
            if let ExactMatch | Largest | SameSize = linked.selection {
                let keys = [selection.unit_index, unit_index].map(|index| variables.find_key(index, &comdat.name));
                let [Some(first), Some(second)] = keys else {
                    return Err(create_error("its selection kind requires a variable of the same name in each module"));
                };
                match linked.selection {
                    SameSize if first.size != second.size => return Err(create_error("its sizes differ")),
                    ExactMatch if !have_equal_initializers(first, second)? => {
                        return Err(create_error("its contents differ"));
                    }
                    Largest if second.size > first.size => {
                        linked_ids[selection.unit_index][selection.input_id] = None;
                        (selection.unit_index, selection.input_id, is_selected) = (unit_index, input_id, true);
                    }
                    _ => {}
                }
            }
            linked_ids[unit_index].push(is_selected.then_some(selection.linked_id));
        }
    }
    // ELF cannot represent the kinds that compare sizes or contents, but their selection has now been made.
    for selection in selections.values().filter(|selection| selection.is_duplicated) {
        let kind = &mut module.comdats[selection.linked_id].selection;
        *kind = if *kind == NoDeduplicate { NoDeduplicate } else { Any };
    }
    units.iter_mut().zip(linked_ids).for_each(|(unit, comdats)| unit.comdats = comdats);
    Ok(())
}

/// The variable, or alias of one, that has the name of its comdat.
#[derive(Clone, Copy)]
struct Key<'u, 'a> {
    unit: &'u Unit<'a>,
    variable: GlobalId,
    size: u64,
}

struct KeyVariables<'u, 'a> {
    units: &'u [Unit<'a>],
    /// The definitions of each unit, indexed on first use.
    by_name: FxHashMap<usize, FxHashMap<&'u [u8], GlobalId>>,
}

impl<'u, 'a> KeyVariables<'u, 'a> {
    fn find_key(&mut self, unit_index: usize, name: &[u8]) -> Option<Key<'u, 'a>> {
        let unit = &self.units[unit_index];
        let definitions = self.by_name.entry(unit_index).or_insert_with(|| {
            let definitions = unit.input.module.globals.iter().filter(|(_, global)| global.is_definition);
            definitions.map(|(id, global)| (&*global.name, id)).collect()
        });
        let (mut variable, mut body) = (*definitions.get(name)?, Body::default());
        while let GlobalKind::Alias { .. } = unit.get_global(variable).kind {
            let aliasee = unit.read_unlinked_initializer(variable, &mut body).ok()?;
            let Op::Global { global, .. } = body[aliasee].op else { return None };
            variable = global;
        }
        let size = unit.input.module.types.get_alloc_size(unit.get_global(variable).as_variable()?.value_type);
        Some(Key { unit, variable, size })
    }
}

fn have_equal_initializers(first: Key, second: Key) -> Result<bool> {
    let (mut first_body, mut second_body) = (Body::default(), Body::default());
    let first_root = first.unit.read_unlinked_initializer(first.variable, &mut first_body)?;
    let second_root = second.unit.read_unlinked_initializer(second.variable, &mut second_body)?;
    let is_same_symbol = |first_id, second_id| {
        let (first, second) = (first.unit.get_global(first_id), second.unit.get_global(second_id));
        first.name == second.name && !first.linkage.is_local() && !second.linkage.is_local()
    };
    let mut worklist: Vec<(Value, Value)> = vec![(first_root, second_root)];
    while let Some((left, right)) = worklist.pop() {
        let is_same_op = match (first_body[left].op, second_body[right].op) {
            (Op::Bytes(left), Op::Bytes(right)) => first_body[left] == second_body[right],
            (Op::Global { global: left, offset: left_offset }, Op::Global { global: right, offset: right_offset }) => {
                left_offset == right_offset && is_same_symbol(left, right)
            }
            (Op::DsoLocalEquivalent(left), Op::DsoLocalEquivalent(right)) => is_same_symbol(left, right),
            (Op::BlockAddress { .. }, _) => false,
            (left, right) => left == right,
        };
        if !is_same_op || first_body.get_type(left) != second_body.get_type(right) {
            return Ok(false);
        }
        worklist
            .extend(first_body.get_operands(left).iter().copied().zip(second_body.get_operands(right).iter().copied()));
    }
    Ok(true)
}
