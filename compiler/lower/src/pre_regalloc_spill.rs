//! Spills long live ranges before register allocation. Both of Cranelift's register allocators take time proportional
//! to the number of blocks that each value is live across. Where the total would be quadratic, values with long live
//! ranges are stored in stack slots.
//!
//! The pass runs on Cranelift IR, because one IR instruction may expand to many values and blocks. A block's *layout
//! index* is its position in the layout, in which it follows its dominators.

use cranelift_entity::SecondaryMap;
use llc_backend::repr::Parts;
use llc_backend::{Builder, Slot, clif};
use rustc_hash::FxHashMap;

/// A value that is live across fewer blocks is not spilled.
const MIN_SPILLED_RANGE_BLOCK_COUNT: u32 = 64;
/// The threshold for the sum of all live range lengths, in blocks per instruction.
const MAX_LIVE_BLOCKS_PER_INSTRUCTION: u64 = 50;
/// A function with fewer blocks is not analysed.
const MIN_BLOCK_COUNT: usize = 1500;

/// The layout indices of a value's defining block and of the last block in which it may be live.
#[derive(Clone, Copy, Default)]
struct LiveRange {
    first: u32,
    last: u32,
}

impl LiveRange {
    fn count_blocks(self) -> u32 {
        self.last.saturating_sub(self.first)
    }
}

/// The layout indices of a back edge's target and of the last block that can reach that target.
#[derive(Clone, Copy)]
struct Loop {
    header: u32,
    end: u32,
}

pub fn spill_long_live_ranges(builder: &mut Builder) {
    if builder.func.dfg.num_blocks() < MIN_BLOCK_COUNT {
        return;
    }
    let blocks: Vec<_> = builder.func.layout.blocks().collect();
    let live_ranges = compute_live_ranges(builder.func, &blocks);
    let live_block_count: u64 = live_ranges.values().map(|range| u64::from(range.count_blocks())).sum();
    if live_block_count < MAX_LIVE_BLOCKS_PER_INSTRUCTION * builder.func.dfg.num_insts() as u64 {
        return;
    }
    builder.srcloc = clif::SourceLoc::default();
    let mut slots = FxHashMap::default();
    for block in blocks {
        let insts: Vec<_> = builder.func.layout.block_insts(block).collect();
        insts.iter().for_each(|&inst| reload_operands(builder, inst, &slots));
        let mut defined: Vec<_> = iter_definitions(builder.func, block).collect();
        defined.retain(|&value| live_ranges[value].count_blocks() >= MIN_SPILLED_RANGE_BLOCK_COUNT);
        builder.insert_before(*insts.last().expect("a block ends in a terminator"), |builder| {
            for value in defined {
                let slot = builder.create_slot(builder.get_value_type(value).bytes().into(), 8);
                builder.emit_store(value, slot.into());
                slots.insert(value, slot);
            }
        });
    }
}

/// Replaces each operand of `inst` that has an entry in `slots` with a reload.
pub fn reload_operands(builder: &mut Builder, inst: clif::Inst, slots: &FxHashMap<clif::Value, Slot>) {
    let mut operands: Parts = builder.func.dfg.inst_values(inst).collect();
    builder.insert_before(inst, |builder| {
        for operand in &mut operands {
            if let Some(&slot) = slots.get(operand) {
                *operand = builder.emit_load(builder.get_value_type(*operand), slot.into());
            }
        }
    });
    builder.func.dfg.overwrite_inst_values(inst, operands.into_iter());
}

fn iter_definitions(func: &clif::Function, block: clif::Block) -> impl Iterator<Item = clif::Value> {
    let results = func.layout.block_insts(block).flat_map(|inst| func.dfg.inst_results(inst));
    func.dfg.block_params(block).iter().chain(results).copied()
}

/// A value that is defined before a loop and used inside it is live until the end of the loop.
fn compute_live_ranges(func: &clif::Function, blocks: &[clif::Block]) -> SecondaryMap<clif::Value, LiveRange> {
    let mut live_ranges = SecondaryMap::<_, LiveRange>::new();
    live_ranges.resize(func.dfg.num_values());
    // The loops that contain the current block, outermost first.
    let mut enclosing_loops: Vec<Loop> = Vec::new();
    for ((layout_index, &block), end) in (0..).zip(blocks).zip(compute_loop_ends(func, blocks)) {
        enclosing_loops.truncate(enclosing_loops.partition_point(|it| it.end >= layout_index));
        enclosing_loops.extend(end.map(|end| Loop { header: layout_index, end }));
        let record_use = |range: &mut LiveRange| {
            if range.first < layout_index {
                range.last = enclosing_loops
                    .get(enclosing_loops.partition_point(|it| it.header <= range.first))
                    .map_or(layout_index, |it| it.end);
            }
        };
        func.dfg.block_params(block).iter().for_each(|&param| live_ranges[param].first = layout_index);
        for inst in func.layout.block_insts(block) {
            func.dfg.inst_args(inst).iter().for_each(|&operand| record_use(&mut live_ranges[operand]));
            func.dfg.inst_results(inst).iter().for_each(|&result| live_ranges[result].first = layout_index);
        }
        // Only the terminator has operands on edges.
        let terminator = func.layout.last_inst(block).into_iter();
        terminator
            .flat_map(|inst| func.dfg.inst_values(inst))
            .for_each(|operand| record_use(&mut live_ranges[operand]));
    }
    live_ranges
}

/// Returns, for each loop header, the layout index of the loop's last block. A loop is extended to contain every loop
/// whose header it contains, so loops nest.
fn compute_loop_ends(func: &clif::Function, blocks: &[clif::Block]) -> Vec<Option<u32>> {
    let (mut layout_indices, mut ends) = (SecondaryMap::<_, Option<usize>>::new(), vec![None; blocks.len()]);
    for (layout_index, &block) in blocks.iter().enumerate() {
        layout_indices[block] = Some(layout_index);
        for header in func.block_successors(block).filter_map(|successor| layout_indices[successor]) {
            ends[header] = Some(layout_index as u32);
        }
    }
    let mut later_loops: Vec<Loop> = Vec::new();
    for (header, end) in ends.iter_mut().enumerate().rev() {
        let Some(end) = end else { continue };
        while let Some(inner) = later_loops.pop_if(|inner| inner.header <= *end) {
            *end = inner.end.max(*end);
        }
        later_loops.push(Loop { header: header as u32, end: *end });
    }
    ends
}
