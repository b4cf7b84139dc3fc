//! Concatenates the `appending` arrays that have the same name.

use std::collections::BTreeMap;

use cranelift_entity::PrimaryMap;
use llc_ir::{
    Body, Compound, Diagnostic, Global, GlobalId, GlobalKind, Linkage, Module, Op, Result, Type, Types, Value,
};

use crate::source::{Definition, Unit};

/// Replaces the definition of each `appending` variable in `module` with the concatenation of its parts.
pub fn concatenate_arrays(
    units: &[Unit],
    module: &mut Module,
    definitions: &mut PrimaryMap<GlobalId, Definition>,
) -> Result<()> {
    let mut arrays = BTreeMap::<GlobalId, Vec<_>>::new();
    for (unit_index, unit) in units.iter().enumerate() {
        for (id, _) in unit.input.module.globals.iter().filter(|(_, global)| global.linkage == Linkage::Appending) {
            arrays.entry(unit.globals[id]).or_default().push((unit_index, id));
        }
    }
    let (types, mut part_body) = (&*module.types, Body::default());
    for (id, parts) in arrays {
        let (global, mut body, mut members) = (&mut module.globals[id], Body::default(), Vec::new());
        let is_intrinsic = global.name.starts_with(b"llvm.");
        for (unit_index, part) in parts {
            let unit = &units[unit_index];
            let is_prevailing = |key| matches!(definitions[unit.globals[key]], Definition::Input { unit_index: index, .. } if index == unit_index);
            check_compatibility(types, global, unit, unit.get_global(part))?;
            let array = unit.read_unlinked_initializer(part, &mut part_body)?;
            let mut kept = vec![array];
            if is_intrinsic {
                let elements = part_body.get_operands(array).iter();
                kept = elements
                    .copied()
                    .filter(|&element| !is_discarded(unit, &part_body, element, is_prevailing))
                    .collect();
            }
            unit.relocate_body(&mut part_body, false);
            members.extend(kept.into_iter().map(|member| copy_constant(&part_body, member, &mut body)));
        }
        let ty = if is_intrinsic {
            types.get_array_type(get_element_type(types, global), members.len() as u64)
        } else {
            // A struct of the parts has the layout of their concatenation. The result is an ordinary symbol.
            global.linkage = Linkage::External;
            types.get_literal_struct(&members.iter().map(|&member| body.get_type(member)).collect::<Vec<_>>())
        };
        if let GlobalKind::Variable(variable) = &mut global.kind {
            variable.value_type = ty;
        }
        let value = body.add_constant(if members.is_empty() { Op::Zero } else { Op::Aggregate }, ty, &members);
        definitions[id] = Definition::Constant(Box::new(body), value);
    }
    Ok(())
}

fn get_element_type(types: &Types, array: &Global) -> Type {
    match array.as_variable().and_then(|variable| types.get_compound(variable.value_type)) {
        Some(&Compound::Array { element, .. }) => element,
        _ => unreachable!("the reader checks that an `appending` global is an array"),
    }
}

fn check_compatibility(types: &Types, first: &Global, unit: &Unit, part: &Global) -> Result<()> {
    let is_constant = |global: &Global| global.as_variable().is_some_and(|variable| variable.constant);
    let property = if !have_same_structure(types, get_element_type(types, first), get_element_type(types, part)) {
        "element types"
    } else if is_constant(first) != is_constant(part) {
        "constness"
    } else if first.section != part.section {
        "sections"
    } else if first.align != part.align {
        "alignments"
    } else {
        return Ok(());
    };
    let message = format!("the `appending` arrays `{}` differ in their {property}", part.get_display_name());
    Err(Diagnostic::new_invalid(unit.range.relocate_position(part.position), message)
        .with_label(first.position, "the first array"))
}

/// Compares types without the names of structs, which are local to their module.
fn have_same_structure(types: &Types, first: Type, second: Type) -> bool {
    let (mut worklist, mut visited) = (vec![(first, second)], rustc_hash::FxHashSet::default());
    while let Some((first, second)) = worklist.pop() {
        match (types.get_compound(first), types.get_compound(second)) {
            _ if first == second || !visited.insert((first, second)) => {}
            (
                Some(Compound::Struct { fields, packed, .. }),
                Some(Compound::Struct { fields: other_fields, packed: other_packed, .. }),
            ) if (fields.len(), packed) == (other_fields.len(), other_packed) => {
                worklist.extend(fields.iter().copied().zip(other_fields.iter().copied()))
            }
            (
                Some(&Compound::Array { element, length }),
                Some(&Compound::Array { element: other_element, length: other_length }),
            ) if length == other_length => worklist.push((element, other_element)),
            _ => return false,
        }
    }
    true
}

/// Whether `element` is a constructor whose key is discarded or overridden, or the address of a discarded local.
fn is_discarded(unit: &Unit, body: &Body, element: Value, is_prevailing: impl Fn(GlobalId) -> bool) -> bool {
    match (body[element].op, body.get_operands(element)) {
        (Op::Aggregate, &[_, _, key]) => match body[key].op {
            Op::Global { global, .. } => !is_prevailing(global) || unit.is_in_discarded_comdat(unit.get_global(global)),
            _ => false,
        },
        (Op::Global { global, .. }, _) => {
            let global = unit.get_global(global);
            global.linkage.is_local() && unit.is_in_discarded_comdat(global)
        }
        _ => false,
    }
}

fn copy_constant(source: &Body, value: Value, destination: &mut Body) -> Value {
    let operands: Vec<_> =
        source.get_operands(value).iter().map(|&operand| copy_constant(source, operand, destination)).collect();
    let op = match source[value].op {
        Op::Bytes(bytes) => Op::Bytes(destination.add_bytes(&source[bytes])),
        Op::Shuffle(mask) => Op::Shuffle(destination.add_indices(&source[mask])),
        Op::ExtractValue(path) => Op::ExtractValue(destination.add_indices(&source[path])),
        Op::InsertValue(path) => Op::InsertValue(destination.add_indices(&source[path])),
        op => op,
    };
    let copy = destination.add_constant(op, source.get_type(value), &operands);
    destination[copy].position = source[value].position;
    copy
}
