//! Finds the values and allocas whose contents must survive a suspend point.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, SecondaryMap};
use llc_ir::cfg::Predecessors;
use llc_ir::{BlockId, Body, Diagnostic, Intrinsic, NodeFlags, Op, Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::editor::{is_lifetime_marker, iter_instructions, iter_uses, strip_offsets};
use crate::instantiate::{Coroutine, Part};
use crate::shape::Abi;

/// All lists are in block order, so that the frame layout does not depend on node ids.
pub struct Crossings {
    /// Each SSA value that is live at a resume entry, with those entries.
    pub values: Vec<(Value, Vec<BlockId>)>,
    /// The allocas that move to the frame, other than the promise.
    pub frame_allocas: Vec<Value>,
    /// The allocas whose lifetime contains a suspend point, even if their contents do not survive it.
    pub suspended_allocas: FxHashSet<Value>,
}

/// The effect of one use on an alloca's contents.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    /// Every byte is overwritten or becomes undefined.
    Overwrite,
    PartialWrite,
    /// The address is used in a way that is not tracked.
    Escape,
}

/// Maps each block that has an event to whether the event makes the tracked property true.
type BlockEvents = BTreeMap<BlockId, bool>;

pub fn find_crossings(coroutine: &Coroutine) -> Result<Crossings> {
    let (body, shape) = (&coroutine.body, &coroutine.shape);
    let resumed = coroutine.instantiate_part(Part::AllEntries);
    let mut entry_search = EntrySearch { predecessors: Predecessors::default(), is_entry: SecondaryMap::new() };
    entry_search.predecessors.compute_edges(&resumed, (0..resumed.blocks.len()).map(BlockId::new));
    for point in &shape.suspend_points {
        point.resume_entry.iter().chain(&point.destroy_entry).for_each(|&entry| entry_search.is_entry[entry] = true);
    }
    let (escaping, activity) = collect_alloca_uses(coroutine);
    let (reads, suspend_blocks) =
        (collect_first_accesses(coroutine, &resumed), shape.suspend_points.iter().map(|point| point.block).collect());
    let restores_stack: Vec<_> =
        iter_instructions(body).filter(|&(_, inst)| body[inst].op == Op::Intrinsic(Intrinsic::StackRestore)).collect();

    let (mut frame_allocas, mut suspended_allocas) = (Vec::new(), FxHashSet::default());
    for (_, alloca) in iter_instructions(body) {
        let Some(mut events) = activity.get(&alloca).cloned() else { continue };
        let is_dynamic = body.get_alloca_size(&coroutine.types, alloca).is_none();
        events.extend(restores_stack.iter().take_while(|_| is_dynamic).map(|&(block, _)| (block, false)));
        if !reaches_suspend_point(body, &events, &suspend_blocks) {
            continue;
        }
        suspended_allocas.insert(alloca);
        let is_promise = matches!(shape.abi, Abi::Switched { promise } if promise == Some(alloca));
        let is_read = || reads.get(&alloca).is_some_and(|reads| !entry_search.find_live_entries(reads).is_empty());
        if is_promise
            || body[alloca].flags.contains(NodeFlags::OUTSIDE_FRAME)
            || !escaping.contains(&alloca) && !is_read()
        {
            continue;
        } else if is_dynamic || body[alloca].flags.contains(NodeFlags::SWIFT_ERROR) {
            let message =
                "an `alloca` that is live across a suspend point cannot be `swifterror` or have a dynamic size";
            return Err(Diagnostic::new_unsupported(body[alloca].position, message));
        }
        frame_allocas.push(alloca);
    }
    let values = find_crossing_values(coroutine, &resumed, &entry_search)?;
    Ok(Crossings { values, frame_allocas, suspended_allocas })
}

/// Returns the alloca that operand `index` of `inst` points into, and the effect of that use.
fn classify_use(
    coroutine: &Coroutine,
    body: &Body,
    inst: Value,
    (index, pointer): (usize, Value),
) -> Option<(Value, Access)> {
    let (alloca, offset) = strip_offsets(body, pointer);
    let Op::Alloca { .. } = body[alloca].op else { return None };
    let classify_write = |byte_count: Option<u64>| {
        let is_whole = offset == 0
            && byte_count
                .zip(body.get_alloca_size(&coroutine.types, alloca))
                .is_some_and(|(written, size)| written >= size);
        if is_whole { Access::Overwrite } else { Access::PartialWrite }
    };
    let operands = body.get_operands(inst);
    let access = match (body[inst].op, index) {
        (Op::Offset(_), _) => return None,
        (Op::Load(_), _) | (Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove), 1) => Access::Read,
        (Op::Store(_), 0) => classify_write(Some(coroutine.types.get_store_size(body.get_type(operands[1])))),
        (Op::Intrinsic(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet), 0) => {
            classify_write(body.get_scalar_bits(operands[2]).map(|length| length as u64))
        }
        (op, _) if is_lifetime_marker(op) => classify_write(Some(u64::MAX)),
        _ => Access::Escape,
    };
    Some((alloca, access))
}

/// Returns the block, the instruction, the alloca and the effect of each use of an alloca in `body`.
fn iter_alloca_uses(coroutine: &Coroutine, body: &Body) -> impl Iterator<Item = (BlockId, Value, Value, Access)> {
    iter_instructions(body).flat_map(move |(block, inst)| {
        let uses = iter_uses(body, block, inst)
            .enumerate()
            .filter_map(move |entry| classify_use(coroutine, body, inst, entry));
        uses.map(move |(alloca, access)| (block, inst, alloca, access))
    })
}

/// Returns the allocas that escape, and for each alloca whether it is in use at the end of each block that uses it.
fn collect_alloca_uses(coroutine: &Coroutine) -> (FxHashSet<Value>, FxHashMap<Value, BlockEvents>) {
    let (mut escaping, mut activity) = (FxHashSet::default(), FxHashMap::<_, BlockEvents>::default());
    for (block, inst, alloca, access) in iter_alloca_uses(coroutine, &coroutine.body) {
        activity
            .entry(alloca)
            .or_default()
            .insert(block, coroutine.body[inst].op != Op::Intrinsic(Intrinsic::LifetimeEnd));
        if access == Access::Escape {
            escaping.insert(alloca);
        }
    }
    (escaping, activity)
}

/// Returns for each alloca whether each block of `resumed` reads it before overwriting it.
fn collect_first_accesses(coroutine: &Coroutine, resumed: &Body) -> FxHashMap<Value, BlockEvents> {
    let mut events = FxHashMap::<_, BlockEvents>::default();
    for (block, _, alloca, access) in
        iter_alloca_uses(coroutine, resumed).filter(|entry| entry.3 != Access::PartialWrite)
    {
        events.entry(alloca).or_default().entry(block).or_insert(access != Access::Overwrite);
    }
    events
}

/// Propagates the property of `events` forwards. Returns whether it holds at the end of one of `suspend_blocks`.
fn reaches_suspend_point(body: &Body, events: &BlockEvents, suspend_blocks: &FxHashSet<BlockId>) -> bool {
    let mut worklist: Vec<_> = events.iter().filter(|event| *event.1).map(|event| *event.0).collect();
    let mut visited = FxHashSet::default();
    while let Some(block) = worklist.pop() {
        if suspend_blocks.contains(&block) {
            return true;
        }
        let successors = body[block].edges.iter().map(|edge| edge.target);
        worklist.extend(successors.filter(|successor| !events.contains_key(successor) && visited.insert(*successor)));
    }
    false
}

struct EntrySearch {
    predecessors: Predecessors,
    is_entry: SecondaryMap<BlockId, bool>,
}

impl EntrySearch {
    /// Propagates the property of `events` backwards. Returns the resume entries at whose start it holds.
    fn find_live_entries(&self, events: &BlockEvents) -> Vec<BlockId> {
        let mut worklist: Vec<_> = events.iter().filter(|event| *event.1).map(|event| *event.0).collect();
        let (mut visited, mut entries) = (FxHashSet::default(), Vec::new());
        while let Some(block) = worklist.pop() {
            if self.is_entry[block] {
                entries.push(block);
                continue;
            }
            let predecessors = self.predecessors.get_edges(block).iter().map(|edge| edge.from);
            worklist.extend(
                predecessors.filter(|predecessor| !events.contains_key(predecessor) && visited.insert(*predecessor)),
            );
        }
        entries
    }
}

fn find_crossing_values(
    coroutine: &Coroutine,
    resumed: &Body,
    entry_search: &EntrySearch,
) -> Result<Vec<(Value, Vec<BlockId>)>> {
    let body = &coroutine.body;
    let mut use_blocks = FxHashMap::<Value, BlockEvents>::default();
    for (block, inst) in iter_instructions(resumed) {
        for value in iter_uses(resumed, block, inst).filter(|&value| !resumed[value].is_constant()) {
            use_blocks.entry(value).or_default().insert(block, true);
        }
    }
    let mut crossing = Vec::new();
    for (id, block) in &body.blocks {
        for &value in block.params.iter().chain(&block.insts) {
            // Every part has the frame pointer and its own copy of the entry block's allocas.
            let is_alloca = matches!(body[value].op, Op::Alloca { .. });
            let is_redefined = value == coroutine.shape.frame || is_alloca && id == BlockId::ENTRY;
            let Some(mut events) = use_blocks.remove(&value).filter(|_| !is_redefined) else { continue };
            events.insert(id, false);
            let entries = entry_search.find_live_entries(&events);
            if entries.is_empty() {
                continue;
            } else if is_alloca || !coroutine.types.is_sized(body.get_type(value)) {
                let message = "a token or an `alloca` of dynamic size cannot be live across a suspend point";
                return Err(Diagnostic::new_unsupported(body[value].position, message));
            }
            crossing.push((value, entries));
        }
    }
    Ok(crossing)
}
