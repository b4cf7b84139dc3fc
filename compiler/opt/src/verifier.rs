//! The IR verifier, which detects optimiser bugs, and a textual dump of a body for its failure messages.

use std::fmt::{self, Display};

use cranelift_entity::SecondaryMap;
use llc_ir::cfg::DominatorTree;
use llc_ir::{BlockId, Body, Op, Types, Value};

/// Formats `body` with one instruction per line.
fn display_body<'a>(types: &'a Types, body: &'a Body) -> impl Display + 'a {
    let format_value =
        |&value: &Value| if body[value].is_constant() { format!("{:?}", body[value].op) } else { value.to_string() };
    let format_list = move |values: &[Value]| values.iter().map(format_value).collect::<Vec<_>>().join(", ");
    fmt::from_fn(move |out| {
        for (id, block) in &body.blocks {
            writeln!(out, "{id}({}):", format_list(&block.params))?;
            for &inst in &block.insts {
                writeln!(
                    out,
                    "  {inst}: {} = {:?} {}",
                    types.display_type(body.get_type(inst)),
                    body[inst].op,
                    format_list(body.get_operands(inst))
                )?;
            }
            for edge in &block.edges {
                writeln!(out, "    -> {}({})", edge.target, format_list(&body[edge.arguments]))?;
            }
        }
        Ok(())
    })
}

/// Panics unless every value has one definition that dominates its uses, and the argument types of every edge match the
/// parameter types of its target.
pub fn verify_body(types: &Types, body: &Body) {
    let listing = display_body(types, body);
    let mut cfg = DominatorTree::default();
    cfg.compute_tree(body);
    let mut defining_blocks = SecondaryMap::<Value, Option<BlockId>>::new();
    let define = |defining_blocks: &mut SecondaryMap<_, Option<_>>, value: Value, block| {
        assert!(defining_blocks[value].replace(block).is_none(), "{value} has multiple definitions in\n{listing}");
    };
    for &id in cfg.order.get_reverse_postorder() {
        let check_uses = |defining_blocks: &SecondaryMap<_, Option<_>>, values: &[Value]| {
            for &value in values.iter().filter(|&&value| !body[value].is_constant()) {
                assert!(
                    defining_blocks[value].is_some_and(|defining_block| cfg.dominates(defining_block, id)),
                    "the definition of {value} does not dominate its use in {id} in\n{listing}"
                );
            }
        };
        let block = &body[id];
        block.params.iter().for_each(|&param| define(&mut defining_blocks, param, id));
        for &inst in block.insts.iter().filter(|&&inst| !matches!(body[inst].op, Op::Debug(_))) {
            assert_eq!(
                body[inst].op.is_terminator(),
                inst == block.get_terminator(),
                "{inst} must be a terminator if and only if it ends {id} in\n{listing}"
            );
            check_uses(&defining_blocks, body.get_operands(inst));
            define(&mut defining_blocks, inst, id);
        }
        for edge in &block.edges {
            check_uses(&defining_blocks, &body[edge.arguments]);
            let [arguments, params] = [&body[edge.arguments], &body[edge.target].params]
                .map(|list| list.iter().map(|&value| body.get_type(value)));
            assert!(
                arguments.eq(params),
                "edge {id} -> {}: argument types differ from block parameter types in\n{listing}",
                edge.target
            );
        }
    }
}
