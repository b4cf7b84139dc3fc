//! Restores SSA form after new control-flow edges have separated values from their uses.

use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use llc_backend::{Builder, clif};
use rustc_hash::FxHashMap;

use crate::pre_regalloc_spill::reload_operands;

/// Passes each value through a stack slot to the uses that its definition does not dominate. At run time the definition
/// must still precede them.
pub fn repair_dominance(builder: &mut Builder) {
    let cfg = ControlFlowGraph::with_function(builder.func);
    let dominators = DominatorTree::with_function(builder.func, &cfg);
    let get_defining_block = |func: &clif::Function, value| match func.dfg.value_def(value) {
        clif::ValueDef::Param(block, _) => block,
        definition => func.layout.inst_block(definition.unwrap_inst()).expect("a definition is in a block"),
    };
    let (mut slots, mut stores) = (FxHashMap::default(), Vec::new());
    builder.srcloc = clif::SourceLoc::default();
    for &block in dominators.cfg_postorder() {
        for inst in builder.func.layout.block_insts(block).collect::<Vec<_>>() {
            let mut reloaded = FxHashMap::default();
            for value in builder.func.dfg.inst_values(inst).collect::<Vec<_>>() {
                let definition = get_defining_block(builder.func, value);
                if !dominators.block_dominates(definition, block) {
                    let slot = *slots.entry(value).or_insert_with(|| {
                        stores.push((definition, value));
                        builder.create_slot(builder.get_value_type(value).bytes().into(), 8)
                    });
                    reloaded.insert(value, slot);
                }
            }
            if !reloaded.is_empty() {
                reload_operands(builder, inst, &reloaded);
            }
        }
    }
    for (block, value) in stores {
        let terminator = builder.func.layout.last_inst(block).expect("a block ends in a terminator");
        builder.insert_before(terminator, |builder| builder.emit_store(value, slots[&value].into()));
    }
}
