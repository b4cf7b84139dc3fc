//! Merges named metadata and module flags.

use std::collections::BTreeMap;

use llc_ir::metadata::{Node, Operand};
use llc_ir::{Diagnostic, FlagValue, MetadataId, Module, ModuleFlag, Position, Result, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::LinkedSource;

const MODULE_FLAGS: &str = "llvm.module.flags";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Behaviour {
    Error,
    Warning,
    Require,
    Override,
    Append,
    AppendUnique,
    Max,
    Min,
}

struct Flag<'s> {
    id: MetadataId,
    position: Position,
    behaviour: Behaviour,
    value: Operand<'s>,
    /// The number of units that have the flag.
    unit_count: usize,
}

/// Fills in `module.named_metadata` and `module.flags`.
pub fn merge_named_metadata(source: &LinkedSource, module: &mut Module) -> Result<()> {
    let mut indices = FxHashMap::default();
    for unit in &source.units {
        for (name, nodes) in &unit.input.module.named_metadata {
            let index = *indices.entry(name).or_insert_with(|| {
                module.named_metadata.push((name.clone(), Vec::new()));
                module.named_metadata.len() - 1
            });
            module.named_metadata[index].1.extend(nodes.iter().map(|&node| unit.range.relocate_metadata(node)));
        }
    }
    let Some((_, nodes)) = module.named_metadata.iter_mut().find(|entry| &*entry.0 == MODULE_FLAGS) else {
        return Ok(());
    };
    let (mut flags, mut requirements) = (BTreeMap::<String, Flag>::new(), Vec::new());
    for id in std::mem::take(nodes) {
        let (name, flag) = read_flag(source, id)?;
        match flags.get_mut(&name) {
            _ if flag.behaviour == Behaviour::Require => requirements.push(flag),
            Some(existing) => module.warnings.extend(merge_flags(source, &name, existing, flag)?),
            None => _ = flags.insert(name, flag),
        }
    }
    // A missing `Min` flag counts as 0, and so does a flag that the linked module lacks.
    flags.retain(|_, flag| flag.behaviour != Behaviour::Min || flag.unit_count >= source.units.len());
    requirements.iter().try_for_each(|requirement| check_requirement(source, requirement, &flags))?;
    for (name, Flag { id, position, value, .. }) in flags {
        nodes.push(id);
        module.flags.extend(FlagValue::from_operand(&value).map(|value| ModuleFlag {
            name: name.into(),
            position,
            value,
        }));
    }
    Ok(())
}

fn read_node<'s>(source: &'s dyn Source, id: MetadataId) -> Result<Node<'s>> {
    let mut node = Node::default();
    source.read_metadata(id, &mut node).map(|()| node)
}

fn read_flag<'s>(source: &'s dyn Source, id: MetadataId) -> Result<(String, Flag<'s>)> {
    use Behaviour::*;
    let Node { position, elements, .. } = read_node(source, id)?;
    let Ok([Operand::Int(code @ 1..=8), Operand::String(name), value]) = <[Operand; 3]>::try_from(elements) else {
        return Err(Diagnostic::new_invalid(position, "the behaviour of a module flag must be from 1 to 8"));
    };
    let behaviour = [Error, Warning, Require, Override, Append, AppendUnique, Max, Min][code as usize - 1];
    Ok((String::from_utf8_lossy(&name).into(), Flag { id, position, behaviour, value, unit_count: 1 }))
}

/// Merges `new` into `existing`, and returns any warning. No appended list affects code generation, so only the first
/// is kept.
fn merge_flags<'s>(
    source: &dyn Source,
    name: &str,
    existing: &mut Flag<'s>,
    new: Flag<'s>,
) -> Result<Option<Diagnostic>> {
    use Behaviour::*;
    let create_error = |property| {
        let message = format!("the module flag `{name}` has conflicting {property}");
        Diagnostic::new_invalid(new.position, message).with_label(existing.position, "the other flag")
    };
    let differs = || are_equal(source, &existing.value, &new.value).map(|is_equal| !is_equal);
    let (behaviour, prevails) = match (existing.behaviour, new.behaviour) {
        (Override, Override) | (Error, Error) if differs()? => return Err(create_error("values")),
        (Override, _) => (Override, false),
        (_, Override) => (Override, true),
        (Max, Max | Warning) | (Warning, Max) => (Max, new.value.as_int() > existing.value.as_int()),
        (Min, Min | Warning) | (Warning, Min) => (Min, new.value.as_int() < existing.value.as_int()),
        (first, second) if first == second => (first, false),
        _ => return Err(create_error("behaviours")),
    };
    let warns = behaviour != Override && [existing.behaviour, new.behaviour].contains(&Warning) && differs()?;
    let warning = warns.then(|| Diagnostic { severity: llc_ir::Severity::Warning, ..*create_error("values") });
    let unit_count = existing.unit_count + 1;
    if prevails {
        *existing = new;
    }
    (existing.behaviour, existing.unit_count) = (behaviour, unit_count);
    Ok(warning)
}

fn check_requirement(source: &dyn Source, requirement: &Flag, flags: &BTreeMap<String, Flag>) -> Result<()> {
    let pair = requirement.value.as_node().map(|id| read_node(source, id)).transpose()?;
    let Some([Operand::String(name), expected]) = pair.as_ref().map(|pair| &pair.elements[..]) else {
        return Err(Diagnostic::new_invalid(
            requirement.position,
            "the value of a `Require` flag must be a name and a value",
        ));
    };
    let name = String::from_utf8_lossy(name);
    let error = Diagnostic::new_invalid(
        requirement.position,
        format!("the module flag `{name}` does not have the required value"),
    );
    match flags.get(&*name) {
        Some(flag) if are_equal(source, &flag.value, expected)? => Ok(()),
        Some(flag) => Err(error.with_label(flag.position, "the flag")),
        None => Err(error),
    }
}

/// Compares metadata operands by structure.
fn are_equal<'s>(source: &'s dyn Source, first: &Operand<'s>, second: &Operand<'s>) -> Result<bool> {
    let (mut worklist, mut visited) = (vec![(first.clone(), second.clone())], FxHashSet::default());
    while let Some((first, second)) = worklist.pop() {
        match (first, second) {
            (Operand::Node(first), Operand::Node(second)) if visited.insert((first, second)) => {
                let (first, second) = (read_node(source, first)?, read_node(source, second)?);
                if (first.kind, first.elements.len()) != (second.kind, second.elements.len()) {
                    return Ok(false);
                }
                worklist.extend(first.elements.into_iter().zip(second.elements));
            }
            (Operand::Node(_), Operand::Node(_)) => {}
            (first, second) if first != second => return Ok(false),
            _ => {}
        }
    }
    Ok(true)
}
