//! The inlining cost model.

use cranelift_entity::EntityRef;
use llc_ir::cfg::DominatorTree;
use llc_ir::{FunctionFlags, Global, GlobalId, Linkage, Op, OptLevel, Value};

use super::candidate::{InlineCandidate, get_personality};
use super::compatibility::{has_compatible_attributes, matches_signature};
use super::specialised_cost::is_specialised_cost_within;
use crate::editor::Editor;
use crate::effects::estimate_cost;

/// Thresholds for the callee cost in excess of the cost of the call.
const COLD_THRESHOLD: u32 = 1;
/// A cold call that receives an alloca, such as that of a destructor, keeps the alloca in memory on the hot path too.
const COLD_ALLOCA_THRESHOLD: u32 = 7;
const DEFAULT_THRESHOLD: u32 = 16;
const INLINE_HINT_THRESHOLD: u32 = 40;
/// The threshold bonus for each of up to `MAX_BONUS_LOOP_DEPTH` loops that contain the call.
const LOOP_BONUS: u32 = 30;
const MAX_BONUS_LOOP_DEPTH: u32 = 2;
/// The threshold bonus for a callee that this module need not define, divided among its calls.
const DISCARD_BONUS: u32 = 48;
/// The maximum cost of a callee before the arguments of a call are taken into account.
pub const MAX_SPECIALISED_COST: u32 = 250;
/// The maximum cost of a callee that is discarded once its only call is inlined.
pub const MAX_SINGLE_CALL_COST: u32 = 300;
/// Register allocation is slower and worse in large functions. Above this size, a call gets no bonus for being in a loop
/// or for being the only one.
const LARGE_CALLER_SIZE: usize = 1500;
/// The limit on the total growth of a caller, measured as cost plus block count.
const BASE_GROWTH_LIMIT: usize = 20_000;
const GROWTH_PER_INSTRUCTION: usize = 4;
/// The stack size limits for one callee, for all inlined callees, and for those of a recursive caller.
const MAX_CALLEE_FRAME_BYTES: u64 = 512;
const MAX_FRAME_GROWTH_BYTES: u64 = 4096;
const MAX_RECURSIVE_FRAME_GROWTH_BYTES: u64 = 128;

/// Whether the only use of `function` is one direct call.
pub fn has_single_call(editor: &Editor, function: GlobalId) -> bool {
    let usage = editor.context.get_call_graph().map(|call_graph| call_graph.get_usage(function));
    usage.is_some_and(|usage| usage.call_count == 1 && !usage.escapes)
}

/// Returns the share of one call in the saving from discarding `function` once all its calls are inlined.
fn get_discard_bonus(editor: &Editor, function: GlobalId) -> u32 {
    let Some(usage) = editor.context.get_call_graph().map(|call_graph| call_graph.get_usage(function)) else {
        return 0;
    };
    let is_discardable = !usage.escapes || editor.module.globals[function].linkage == Linkage::LinkOnceOdr;
    if is_discardable { DISCARD_BONUS / usage.call_count.max(1) } else { 0 }
}

/// Returns, for each block, whether it executes only on an exception path or on a path to a `noreturn` call.
pub fn find_cold_blocks(editor: &Editor, cfg: &DominatorTree) -> Vec<bool> {
    let mut is_cold = vec![false; editor.blocks.len()];
    let blocks = cfg.order.get_reverse_postorder();
    for &block in blocks[1..].iter().rev() {
        let edges = &editor[block].edges;
        is_cold[block.index()] = editor.get_landing_pad(block).is_some()
            || match editor[editor[block].get_terminator()].op {
                Op::Return => false,
                _ => edges.iter().all(|edge| is_cold[edge.target.index()]),
            };
    }
    for &block in &blocks[1..] {
        is_cold[block.index()] |= (cfg.predecessors.get_edges(block).iter())
            .all(|edge| is_cold[edge.from.index()] || editor[edge.from].edges[edge.index as usize].unlikely);
    }
    is_cold
}

#[derive(Clone, Copy)]
pub struct CallSite {
    pub call: Value,
    pub is_cold: bool,
    pub loop_depth: u32,
    /// Whether the call is in the caller's original body. A call from an inlined body may have other copies.
    pub is_original: bool,
}

/// The remaining inlining budget of a caller.
pub struct InlineBudget<'a> {
    caller: &'a Global,
    /// `Some(None)` means that the personality is not a direct reference to a global.
    personality: Option<Option<GlobalId>>,
    remaining_growth: usize,
    remaining_frame_bytes: u64,
    /// The size of the caller, including the accepted callees.
    caller_size: usize,
    /// The maximum `original_size` of the accepted callees.
    pub max_callee_size: usize,
}

impl<'a> InlineBudget<'a> {
    pub fn new(editor: &Editor<'a>) -> Self {
        let size: usize = editor.blocks.keys().map(|block| editor.iter_non_debug_insts(block).count()).sum();
        let is_recursive =
            editor.context.get_call_graph().is_some_and(|graph| graph.get_usage(editor.function).is_recursive);
        Self {
            caller: &editor.module.globals[editor.function],
            personality: editor.personality.map(|_| get_personality(editor)),
            remaining_growth: BASE_GROWTH_LIMIT + GROWTH_PER_INSTRUCTION * size,
            remaining_frame_bytes: if is_recursive { MAX_RECURSIVE_FRAME_GROWTH_BYTES } else { MAX_FRAME_GROWTH_BYTES },
            caller_size: size,
            max_callee_size: 0,
        }
    }

    /// Subtracts the cost of inlining the call at `site` from the budget, or returns the reason not to inline it.
    pub fn reserve_budget(
        &mut self,
        editor: &Editor,
        candidate: &InlineCandidate,
        site: CallSite,
    ) -> Result<(), &'static str> {
        let (callee, flags, summary) =
            (&editor.module.globals[candidate.id], editor.get_call_flags(site.call), &candidate.summary);
        let require = |condition: bool, reason| condition.ok_or(reason);
        require(!flags.contains(FunctionFlags::NO_INLINE), "the call is `noinline`")?;
        if !flags.contains(FunctionFlags::ALWAYS_INLINE) {
            let max_frame_bytes = self.remaining_frame_bytes.min(MAX_CALLEE_FRAME_BYTES);
            require(summary.frame_bytes <= max_frame_bytes, "its allocas would make the caller's frame too large")?;
            let is_cold = site.is_cold || flags.contains(FunctionFlags::COLD);
            let reason = if is_cold { "the call is cold" } else { "its cost exceeds the threshold" };
            require(self.is_profitable(editor, candidate, CallSite { is_cold, ..site }, flags), reason)?;
        }
        let growth = summary.cost as usize + candidate.body.blocks.len();
        require(growth <= self.remaining_growth, "the caller has reached its growth limit")?;
        let personalities = summary.personality.zip(self.personality);
        require(
            personalities.is_none_or(|(callee, caller)| Some(callee) == caller),
            "the personality functions differ",
        )?;
        require(
            matches_signature(editor, site.call, callee),
            "the call is `musttail`, has bundles or does not match its type",
        )?;
        require(
            has_compatible_attributes(self.caller, callee, summary),
            "its attributes or target features differ from the caller's",
        )?;
        self.remaining_growth -= growth;
        self.caller_size += summary.cost as usize;
        self.max_callee_size = self.max_callee_size.max(summary.original_size);
        self.remaining_frame_bytes = self.remaining_frame_bytes.saturating_sub(summary.frame_bytes);
        self.personality = self.personality.or(summary.personality.map(Some));
        Ok(())
    }

    fn is_profitable(
        &self,
        editor: &Editor,
        candidate: &InlineCandidate,
        site: CallSite,
        flags: FunctionFlags,
    ) -> bool {
        let cost = candidate.summary.cost;
        let is_small_caller = self.caller_size + cost as usize <= LARGE_CALLER_SIZE;
        if site.is_original && !site.is_cold && is_small_caller && has_single_call(editor, candidate.id) {
            return true;
        }
        let base = if flags.contains(FunctionFlags::INLINE_HINT) { INLINE_HINT_THRESHOLD } else { DEFAULT_THRESHOLD };
        let base = base + if site.is_original && is_small_caller { get_discard_bonus(editor, candidate.id) } else { 0 };
        let threshold = base + if is_small_caller { LOOP_BONUS * site.loop_depth.min(MAX_BONUS_LOOP_DEPTH) } else { 0 };
        let is_alloca = |&argument: &Value| matches!(editor[argument].op, Op::Alloca { .. });
        let threshold = match editor.context.level {
            _ if editor.prefers_size() => COLD_THRESHOLD,
            _ if site.is_cold && editor.get_call_arguments(site.call).iter().any(is_alloca) => COLD_ALLOCA_THRESHOLD,
            _ if site.is_cold => COLD_THRESHOLD,
            OptLevel::None | OptLevel::Less => threshold / 2,
            OptLevel::Default => threshold,
            OptLevel::Aggressive => 2 * threshold,
        };
        let limit = estimate_cost(editor, site.call) + threshold;
        cost <= limit || cost <= MAX_SPECIALISED_COST && is_specialised_cost_within(editor, site.call, candidate, limit)
    }
}
