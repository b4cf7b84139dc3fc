//! Dataflow analysis that computes the code ranges in which each variable location is valid: assigned on every path and
//! not overwritten.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use llc_ir::cfg::BlockOrder;
use llc_ir::{BlockId, Body, Value};
use llc_linkage::DebugMap;
use rustc_hash::FxHashMap;

use crate::expression::Fragment;

/// If the block count times the location count exceeds this limit, each location is valid only to the end of its block.
const MAX_STATE_BITS: usize = 1 << 28;

/// The number of code ranges that each location may have without using the function's shared budget.
const RANGES_PER_LOCATION: u32 = 16;
/// The shared budget. Without it, the range count could reach the block count times the location count.
const SHARED_RANGES_PER_INSTRUCTION: usize = 16;

/// A variable with more fragments has no location, because each entry of its list would repeat all of them.
const MAX_FRAGMENT_COUNT: usize = 128;

/// The code in which a location is of use to a debugger.
pub struct LocationExtent {
    pub range: Range<u32>,
    /// Whether no operand is in a register or a spill slot, so that moves between blocks do not affect the location.
    pub is_static: bool,
}

/// A debug record that assigns a new value to a variable fragment.
pub struct Assignment {
    pub inst: Value,
    pub variable: usize,
    pub fragment: Option<Fragment>,
    /// The location index; `None` if the new value is unknown.
    pub location: Option<usize>,
}

/// The effect of an assignment on the bit set of valid locations.
#[derive(Clone)]
struct TransferFunction {
    /// The index of the debug record in its block.
    inst_index: u32,
    /// The locations that it invalidates, as an index into [`AvailabilityAnalysis::kill_sets`].
    kill_set: usize,
    generated_bit: Option<usize>,
}

struct AvailabilityAnalysis {
    /// The location index of each bit. Locations of the same variable fragment are adjacent.
    locations: Vec<usize>,
    kill_sets: Vec<Vec<Range<usize>>>,
    transfers: SecondaryMap<BlockId, Vec<TransferFunction>>,
    inst_positions: SecondaryMap<Value, (Option<BlockId>, u32)>,
    word_count: usize,
    /// The locations that are valid on entry to each block. Empty if the dataflow problem was not solved.
    entry_states: Vec<u64>,
}

/// Returns (location index, valid code range) pairs. The ranges of each location are in address order, and within
/// its entry of `extents`.
pub fn compute_location_ranges(
    body: &Body,
    map: &DebugMap,
    assignments: &[Assignment],
    extents: &[LocationExtent],
) -> Vec<(usize, Range<u32>)> {
    let mut analysis = AvailabilityAnalysis::new(body, assignments);
    if 64 * analysis.word_count * body.blocks.len() <= MAX_STATE_BITS {
        analysis.solve_dataflow(body);
    }
    analysis.collect_code_ranges(body, map, extents)
}

impl AvailabilityAnalysis {
    fn new(body: &Body, assignments: &[Assignment]) -> Self {
        let mut sorted: Vec<_> =
            assignments.iter().map(|entry| (entry.variable, entry.fragment, entry.location)).collect();
        sorted.sort_unstable();
        sorted.dedup();
        let (mut locations, mut kill_sets, mut kill_set_indices, mut bit_indices) =
            (Vec::new(), Vec::new(), FxHashMap::default(), FxHashMap::default());
        for variable in sorted.chunk_by(|a, b| a.0 == b.0) {
            let (mut fragments, parts) = (Vec::new(), variable.chunk_by(|a, b| a.1 == b.1));
            if parts.clone().count() > MAX_FRAGMENT_COUNT {
                continue;
            }
            for part in parts {
                let start = locations.len();
                locations.extend(part.iter().filter_map(|entry| entry.2));
                fragments.push((part[0].1, start..locations.len()));
            }
            for &(fragment, _) in &fragments {
                let overlaps_fragment = |other: Option<Fragment>| {
                    fragment
                        .zip(other)
                        .is_none_or(|(a, b)| a.offset < b.get_end_offset() && b.offset < a.get_end_offset())
                };
                kill_set_indices.insert((variable[0].0, fragment), kill_sets.len());
                kill_sets.push(
                    fragments
                        .iter()
                        .filter(|part| overlaps_fragment(part.0) && !part.1.is_empty())
                        .map(|part| part.1.clone())
                        .collect(),
                );
            }
        }
        bit_indices.extend(locations.iter().copied().zip(0..));
        let mut inst_positions = SecondaryMap::new();
        inst_positions.resize(body.nodes.len());
        for (id, block) in &body.blocks {
            (0..).zip(&block.insts).for_each(|(inst_index, &inst)| inst_positions[inst] = (Some(id), inst_index));
        }
        let mut transfers = SecondaryMap::<_, Vec<_>>::new();
        for &Assignment { inst, variable, fragment, location } in assignments {
            if let (Some(block), inst_index) = inst_positions[inst]
                && let Some(&kill_set) = kill_set_indices.get(&(variable, fragment))
            {
                transfers[block].push(TransferFunction {
                    inst_index,
                    kill_set,
                    generated_bit: location.map(|location| bit_indices[&location]),
                });
            }
        }
        Self {
            word_count: locations.len().div_ceil(64),
            locations,
            kill_sets,
            transfers,
            inst_positions,
            entry_states: Vec::new(),
        }
    }

    fn apply_transfer(&self, transfer: &TransferFunction, state: &mut [u64]) {
        for bits in &self.kill_sets[transfer.kill_set] {
            let last_bit = bits.end - 1;
            let (below_mask, above_mask) = (!(u64::MAX << (bits.start % 64)), !1 << (last_bit % 64));
            match &mut state[bits.start / 64..=last_bit / 64] {
                [first, middle @ .., last] => {
                    (*first, *last) = (*first & below_mask, *last & above_mask);
                    middle.fill(0);
                }
                words => words[0] &= below_mask | above_mask,
            }
        }
        if let Some(bit) = transfer.generated_bit {
            state[bit / 64] |= 1 << (bit % 64);
        }
    }

    fn get_entry_state_range(&self, block: BlockId) -> Range<usize> {
        block.index() * self.word_count..(block.index() + 1) * self.word_count
    }

    fn solve_dataflow(&mut self, body: &Body) {
        let mut order = BlockOrder::default();
        order.compute_order(body);
        self.entry_states = vec![u64::MAX; self.word_count * body.blocks.len()];
        self.entry_states[..self.word_count].fill(0);
        let mut is_dirty = vec![true; body.blocks.len()];
        let mut state = vec![0; self.word_count];
        while order.get_reverse_postorder().iter().any(|block| is_dirty[block.index()]) {
            for &block in order.get_reverse_postorder() {
                if !std::mem::take(&mut is_dirty[block.index()]) {
                    continue;
                }
                state.copy_from_slice(&self.entry_states[self.get_entry_state_range(block)]);
                self.transfers[block].iter().for_each(|transfer| self.apply_transfer(transfer, &mut state));
                for edge in &body[block].edges {
                    let target = self.get_entry_state_range(edge.target);
                    for (word, &exit_word) in self.entry_states[target].iter_mut().zip(&state) {
                        is_dirty[edge.target.index()] |= *word & !exit_word != 0;
                        *word &= exit_word;
                    }
                }
            }
        }
    }

    fn collect_code_ranges(&self, body: &Body, map: &DebugMap, extents: &[LocationExtent]) -> Vec<(usize, Range<u32>)> {
        let mut collector = RangeCollector::new(&self.locations, extents, map.instructions.len());
        let (mut state, empty_state) = (vec![0; self.word_count], vec![0; self.word_count]);
        let (mut current_block, mut applied_count) = (None, 0);
        let mut terminator_end = None;
        for (range, inst) in &map.instructions {
            let (Some(block), inst_index) = self.inst_positions[*inst] else { continue };
            let transfers = &self.transfers[block];
            let preceding_count = transfers.partition_point(|transfer| transfer.inst_index < inst_index);
            let gap_start = terminator_end.filter(|&end| end < range.start);
            let restarts = current_block != Some(block) || preceding_count < applied_count || gap_start.is_some();
            if restarts {
                state.copy_from_slice(self.entry_states.get(self.get_entry_state_range(block)).unwrap_or(&empty_state));
                applied_count = 0;
            }
            if restarts || preceding_count > applied_count {
                transfers[applied_count..preceding_count]
                    .iter()
                    .for_each(|transfer| self.apply_transfer(transfer, &mut state));
                if let Some(offset) = gap_start {
                    collector.enter_gap(&state, offset);
                }
                collector.set_state(&state, range.start);
            }
            (current_block, applied_count) = (Some(block), preceding_count);
            terminator_end = body[*inst].op.is_terminator().then_some(range.end);
        }
        collector.set_state(&empty_state, map.instructions.last().map_or(0, |last| last.0.end));
        collector.ranges
    }
}

/// Converts the sets of valid locations at ascending code offsets to code ranges.
struct RangeCollector<'a> {
    /// The location index of each bit.
    locations: &'a [usize],
    extents: &'a [LocationExtent],
    words: Vec<CollectorWord>,
    /// For each bit, the start offset of its open range and the number of its closed ranges.
    progress: Vec<(u32, u32)>,
    shared_budget: usize,
    ranges: Vec<(usize, Range<u32>)>,
}

#[derive(Clone, Copy)]
struct CollectorWord {
    open_bits: u64,
    /// The locations that have neither passed their extent nor exhausted the budget.
    tracked_bits: u64,
    static_bits: u64,
}

impl<'a> RangeCollector<'a> {
    fn new(locations: &'a [usize], extents: &'a [LocationExtent], instruction_count: usize) -> Self {
        let create_word = |locations: &[usize]| CollectorWord {
            open_bits: 0,
            tracked_bits: u64::MAX,
            static_bits: locations.iter().rfold(0, |bits, &index| bits << 1 | u64::from(extents[index].is_static)),
        };
        Self {
            locations,
            extents,
            words: locations.chunks(64).map(create_word).collect(),
            progress: vec![(0, 0); locations.len()],
            shared_budget: SHARED_RANGES_PER_INSTRUCTION * instruction_count,
            ranges: Vec::new(),
        }
    }

    fn set_state(&mut self, state: &[u64], offset: u32) {
        self.update_words(state, offset, |word| word.tracked_bits);
    }

    /// The moves between two blocks cannot be attributed to an edge, so only the static locations that are valid both
    /// before them and in `next_state` remain valid.
    fn enter_gap(&mut self, next_state: &[u64], offset: u32) {
        self.update_words(next_state, offset, |word| word.open_bits & word.static_bits);
    }

    fn update_words(&mut self, state: &[u64], offset: u32, get_mask: impl Fn(&CollectorWord) -> u64) {
        for (index, (word, &valid_bits)) in self.words.iter_mut().zip(state).enumerate() {
            let open_bits = valid_bits & get_mask(word);
            while word.open_bits != open_bits {
                let bit = (word.open_bits ^ open_bits).trailing_zeros() as usize;
                word.open_bits ^= 1 << bit;
                let (start, range_count) = &mut self.progress[64 * index + bit];
                if open_bits >> bit & 1 != 0 {
                    *start = offset;
                    continue;
                }
                let location = self.locations[64 * index + bit];
                let extent = &self.extents[location].range;
                let range = extent.start.max(*start)..extent.end.min(offset);
                self.ranges.extend((!range.is_empty()).then_some((location, range)));
                *range_count += 1;
                let uses_shared_budget = *range_count >= RANGES_PER_LOCATION;
                self.shared_budget = self.shared_budget.saturating_sub(uses_shared_budget.into());
                if offset >= extent.end || uses_shared_budget && self.shared_budget == 0 {
                    word.tracked_bits &= !(1 << bit);
                }
            }
        }
    }
}
