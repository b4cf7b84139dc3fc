//! Scalar promotion: keeps the contents of an invariant address that a loop writes in an SSA value.

use llc_ir::cfg::LoopId;
use llc_ir::{BlockId, MemoryAccess, Op, Type, Value};

use super::licm::LoopSummary;
use super::{LoopContext, iter_exit_edges};
use crate::alias_analysis::{AliasAnalysis, Clobber, MemoryLocation};
use crate::editor::Editor;
use crate::effects::Effect;
use crate::ssa::SsaBuilder;

const MAX_PROMOTED_COUNT: usize = 6;

struct PromotionPlan {
    id: LoopId,
    preheader: BlockId,
    /// A store whose address, type and alignment the new accesses copy.
    store: Value,
    /// The loads and stores of the location.
    accesses: Vec<Value>,
    /// The exit blocks that receive a store, or `None` if the stores stay in the loop.
    exits: Option<Vec<BlockId>>,
}

pub(super) struct ScalarPromotion<'a> {
    ssa: &'a mut SsaBuilder,
    plans: Vec<PromotionPlan>,
}

impl<'a> ScalarPromotion<'a> {
    pub fn new(ssa: &'a mut SsaBuilder) -> Self {
        Self { ssa, plans: Vec::new() }
    }

    /// Selects the locations to promote in an innermost loop without hot calls.
    pub fn plan_loop(
        &mut self,
        editor: &Editor,
        context: &LoopContext,
        aliases: &mut AliasAnalysis,
        summary: &LoopSummary,
    ) {
        let first_plan_index = self.plans.len();
        for &(store, clobber) in &summary.clobbers {
            let loop_plans = &self.plans[first_plan_index..];
            if let (Op::Store(_), Clobber::Location(location)) = (editor[store].op, clobber)
                && context.is_invariant(summary.id, editor.get_operand(store, 0))
                && editor.get_accessed_type(store).is_scalar()
                && loop_plans.len() < MAX_PROMOTED_COUNT
                && !loop_plans.iter().any(|plan| plan.accesses.contains(&store))
            {
                self.plans.extend(plan_location(editor, context, aliases, summary, store, location));
            }
        }
    }

    pub fn apply_plans(self, editor: &mut Editor, context: &LoopContext) {
        if self.plans.is_empty() {
            return;
        }
        self.ssa.begin_function(editor, context.cfg);
        let mut exit_stores = Vec::new();
        for PromotionPlan { id, preheader, store, accesses, exits } in self.plans {
            let (Op::Store(access), &[address, _]) = (editor[store].op, editor.get_operands(store)) else { continue };
            let ty = editor.get_accessed_type(store);
            let variable = self.ssa.declare_variable(ty);
            let access = MemoryAccess::new_simple(access.align);
            editor.set_location_from(store);
            let initial_value = editor.emit_instruction(Op::Load(access), ty, &[address]);
            editor.insert_before_terminator(preheader);
            self.ssa.write_variable(variable, preheader, initial_value);
            for &block in context.loops.get_blocks(id) {
                editor.rewrite_block(block, |editor, inst| match editor.get_operands(inst) {
                    _ if !accesses.contains(&inst) => editor.append_instruction(inst),
                    &[_, value] => {
                        self.ssa.write_variable(variable, block, value);
                        if exits.is_none() {
                            editor.append_instruction(inst);
                        }
                    }
                    _ => {
                        let value = self.ssa.read_variable(editor, variable, block);
                        editor.replace_all_uses(inst, value);
                    }
                });
            }
            editor.set_location_from(store);
            for exit in exits.into_iter().flatten() {
                let value = self.ssa.read_variable(editor, variable, exit);
                exit_stores.push((exit, editor.create_instruction(Op::Store(access), Type::VOID, &[address, value])));
            }
        }
        editor.prepend_instructions(&mut exit_stores);
        self.ssa.resolve_reads(editor, context.cfg);
    }
}

fn plan_location(
    editor: &Editor,
    context: &LoopContext,
    aliases: &mut AliasAnalysis,
    summary: &LoopSummary,
    store: Value,
    location: MemoryLocation,
) -> Option<PromotionPlan> {
    let (mut accesses, mut can_sink, id) = (Vec::new(), true, summary.id);
    for inst in context.loops.get_blocks(id).iter().flat_map(|&block| editor.iter_non_debug_insts(block)) {
        let (other, clobber) = (aliases.get_location(editor, inst), aliases.get_clobber(editor, inst));
        let is_same_address = |other: MemoryLocation| (other.base, other.offset) == (location.base, location.offset);
        if other.is_some_and(is_same_address) && editor.get_accessed_type(inst) == editor.get_accessed_type(store) {
            // The tag of `location` stands for all accesses.
            can_sink &= other?.has_same_type_tag(&location);
            accesses.push((inst, other?));
            continue;
        }
        // A store may change the type of its memory, so type tags do not permit stores to be reordered.
        can_sink &= match (clobber, other) {
            (Some(clobber), Some(_)) => !aliases.can_clobber(editor, &clobber, &location.without_type_tag()),
            (None, Some(other)) => !aliases.can_alias(editor, &other, &location),
            _ => {
                editor.get_effect(inst) <= Effect::MayTrap
                    || matches!(editor[inst].op, Op::Jump | Op::Branch | Op::Switch)
            }
        };
    }
    let is_access = |inst| accesses.iter().any(|access| access.0 == inst);
    let mut other_clobbers = summary.clobbers.iter().filter(|clobber| !is_access(clobber.0));
    if other_clobbers.any(|(_, clobber)| accesses.iter().any(|access| aliases.can_clobber(editor, clobber, &access.1)))
    {
        return None;
    }
    let mut guaranteed_accesses = summary.guaranteed_insts.iter().filter(|&&inst| is_access(inst)).peekable();
    if guaranteed_accesses.peek().is_none() && !editor.is_dereferenceable(editor.get_operand(store, 0), location.size) {
        return None;
    }
    // Another thread may observe a store on a path that had none.
    can_sink &= guaranteed_accesses.any(|&inst| matches!(editor[inst].op, Op::Store(_)));
    let exits: Vec<BlockId> = iter_exit_edges(editor, context.loops, id)
        .map(|edge| editor[edge.from].edges[edge.index as usize].target)
        .collect();
    can_sink &= !exits.is_empty() && exits.iter().all(|&exit| context.cfg.predecessors.get_edges(exit).len() == 1);
    let accesses: Vec<Value> = accesses.into_iter().map(|access| access.0).collect();
    let has_load = accesses.iter().any(|&inst| matches!(editor[inst].op, Op::Load(_)));
    (has_load || can_sink).then(|| PromotionPlan {
        id,
        preheader: summary.preheader,
        store,
        accesses,
        exits: can_sink.then_some(exits),
    })
}
