//! Locates the uses of the symbols that a linker reports as undefined.

use std::collections::{BTreeMap, BTreeSet};

use llc_ir::{Body, Diagnostic, GlobalId, Module, Op, Position, Source, Value};
use llc_linkage::Plan;

const CXX_RUNTIME_PREFIXES: [&[u8]; 6] = [b"__cxa_", b"__gxx_", b"_ZSt", b"_ZNSt", b"_Zn", b"_Zd"];

/// Returns an error for each distinct element of `names`, at its first use in the module if it has one.
pub(crate) fn diagnose_symbols(module: &Module, source: &dyn Source, plan: &Plan, names: &[&[u8]]) -> Vec<Diagnostic> {
    let names = BTreeSet::from_iter(names.iter().copied());
    let mut first_uses: BTreeMap<&[u8], (Position, GlobalId)> = BTreeMap::new();
    let mut body = Body::default();
    for (user, global) in module.globals.iter().filter(|&(id, _)| plan.has_definition(id)) {
        let mut record_uses = |body: &Body, value: Value, position: Position| {
            visit_globals(body, value, &mut |id| {
                if let Some(name) = names.get(plan.get_symbol_name(id)) {
                    let first_use = first_uses.entry(name).or_insert((position, user));
                    *first_use = (position, user).min(*first_use);
                }
            })
        };
        if global.as_function().is_none() {
            source
                .read_initializer(user, &mut body)
                .into_iter()
                .for_each(|root| record_uses(&body, root, global.position));
        } else if source.read_body(user, &mut body).is_ok() {
            body.personality.into_iter().for_each(|personality| record_uses(&body, personality, global.position));
            for block in body.blocks.values() {
                let operands = block.insts.iter().map(|&inst| (inst, body.get_operands(inst)));
                let edge_arguments = block.edges.iter().map(|edge| (block.get_terminator(), &body[edge.arguments]));
                for (inst, values) in operands.chain(edge_arguments) {
                    values.iter().for_each(|&value| record_uses(&body, value, body[inst].position));
                }
            }
        }
    }
    let diagnose_symbol = |name: &[u8]| {
        let message = format!("undefined symbol `{}`", String::from_utf8_lossy(name));
        let first_use = first_uses.get(name);
        let mut error = Diagnostic::new_invalid(first_use.map_or(Position::NONE, |entry| entry.0), message);
        error.global = first_use.map(|entry| module.globals[entry.1].get_display_name());
        *error.with_help(match name {
            b"main" => "define `@main`, or use `-filetype=so` or `-filetype=obj`",
            _ if CXX_RUNTIME_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
                "link the C++ library with `-lstdc++`"
            }
            _ => "add the module, object or library (`-lNAME`) that defines it",
        })
    };
    names.iter().copied().map(diagnose_symbol).collect()
}

/// Calls `visit` for each global that `value` references, if `value` is a constant.
fn visit_globals(body: &Body, value: Value, visit: &mut dyn FnMut(GlobalId)) {
    match body[value].op {
        Op::Global { global, .. } | Op::DsoLocalEquivalent(global) => visit(global),
        _ if body[value].is_constant() => {
            body.get_operands(value).iter().for_each(|&operand| visit_globals(body, operand, visit))
        }
        _ => {}
    }
}
