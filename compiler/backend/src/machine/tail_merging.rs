//! Tail merging: blocks that end in the same instructions and the same terminator share one copy of those.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::function::{Block, BlockIndex, Terminator};
use super::*;

/// The number of bytes that justifies an additional jump outside a loop.
const MIN_SAVED_BYTE_COUNT: u32 = 10;

#[derive(Clone, Copy)]
struct Candidate {
    block: BlockIndex,
    /// The index of the first instruction of the common tail.
    tail_start: u32,
    /// Whether the block reaches its successor without a jump.
    falls_through: bool,
    /// Whether the previous block reaches this one without a jump.
    is_fallen_into: bool,
    /// Equal for candidates that may have a longer common tail.
    key: u64,
}

struct TailMerger<'a> {
    function: &'a mut MachineFunction,
    liveness: &'a mut Liveness,
    /// A shared call has only one source line.
    may_merge_calls: bool,
    /// The block that was split off the end of each block, which follows it in the layout.
    split_tails: Vec<Option<BlockIndex>>,
    /// Candidates that have a common tail, with its size in bytes.
    worklist: Vec<(Vec<Candidate>, u32)>,
}

pub(super) fn merge_tails(function: &mut MachineFunction, liveness: &mut Liveness, input: &StageInput) {
    let mut candidates = find_candidates(function);
    candidates.sort_by_key(|candidate| candidate.key);
    let get_terminator = |candidate: &Candidate| function.blocks[candidate.block as usize].terminator;
    let groups = candidates.chunk_by(|first, second| get_terminator(first) == get_terminator(second));
    let worklist: Vec<_> = groups.filter(|group| group.len() > 1).map(|group| (group.to_vec(), 0)).collect();
    if worklist.is_empty() {
        return;
    }
    let split_tails = vec![None; function.blocks.len()];
    let mut merger = TailMerger { function, liveness, may_merge_calls: !input.needs_offset_map, split_tails, worklist };
    while let Some((group, byte_count)) = merger.worklist.pop() {
        merger.merge_group(group, byte_count);
    }
    let (split_tails, order) = (merger.split_tails, std::mem::take(&mut function.order));
    let iter_parts = |block| std::iter::successors(Some(block), |&part| split_tails[part as usize]);
    function.order = order.into_iter().flat_map(iter_parts).collect();
}

fn find_candidates(function: &MachineFunction) -> Vec<Candidate> {
    // A block whose address is taken must keep a distinct address.
    let mut is_address_taken = vec![false; function.blocks.len()];
    let indirect_tables = function.tables.iter().filter(|table| table.offset.is_none());
    indirect_tables.flat_map(|table| &table.targets).for_each(|&target| is_address_taken[target as usize] = true);
    let mut candidates = Vec::new();
    for (position, &block) in function.order.iter().enumerate() {
        let Block { terminator, ref range, .. } = function.blocks[block as usize];
        let key = match terminator {
            Terminator::Jump(target) if !function.is_indirect_dispatch(target) => u64::from(target) + 2,
            Terminator::Return => 0,
            Terminator::Stop => 1,
            _ => continue,
        };
        if !is_address_taken[block as usize] {
            let is_fallen_into = position == 0 || function.falls_through(position - 1);
            let falls_through = function.falls_through(position);
            candidates.push(Candidate { block, tail_start: range.end, falls_through, is_fallen_into, key });
        }
    }
    candidates
}

impl TailMerger<'_> {
    /// Returns the index of the last instruction of `block` before `end`.
    fn find_previous(&self, block: BlockIndex, end: u32) -> Option<u32> {
        let start = self.function.blocks[block as usize].range.start;
        (start..end).rev().find(|&index| !self.function.instructions[index as usize].is_deleted())
    }

    /// Returns the instruction before the tail of `candidate` with its index, if it may become a part of the tail.
    fn find_extension(&self, candidate: &Candidate) -> Option<(u32, &Instruction)> {
        let index = self.find_previous(candidate.block, candidate.tail_start)?;
        let instruction = &self.function.instructions[index as usize];
        let follows_check = || {
            let previous = self.find_previous(candidate.block, index);
            previous.is_some_and(|it| self.function.instructions[it as usize].kind == InstructionKind::Stub)
        };
        let is_mergeable = match instruction.kind {
            InstructionKind::Stub => false,
            InstructionKind::Call => self.may_merge_calls && !instruction.is_tls_call() && !follows_check(),
            _ => true,
        };
        is_mergeable.then_some((index, instruction))
    }

    /// Shares the common tail of `group`, which has `byte_count` bytes, where that pays. Then looks for longer ones.
    fn merge_group(&mut self, mut group: Vec<Candidate>, mut byte_count: u32) {
        while let Some((_, first)) = self.find_extension(&group[0])
            && group[1..]
                .iter()
                .all(|it| self.find_extension(it).is_some_and(|it| self.function.are_equal(it.1, first)))
        {
            byte_count += u32::from(first.len);
            group.iter_mut().for_each(|it| it.tail_start = self.find_extension(it).map_or(0, |it| it.0));
        }
        let is_whole = |it: &Candidate| it.block != 0 && self.find_previous(it.block, it.tail_start).is_none();
        let get_preference = |it: &Candidate| (!it.falls_through, !(is_whole(it) && it.is_fallen_into), !is_whole(it));
        let keeper = *group.iter().min_by_key(|it| get_preference(it)).expect("a group has several candidates");
        let is_profitable = |it: &Candidate| {
            let Block { terminator, loop_depth, .. } = self.function.blocks[it.block as usize];
            let is_exit = !matches!(terminator, Terminator::Jump(_));
            let adds_no_jump = keeper.falls_through || is_whole(it) && !it.is_fallen_into;
            let saves_enough = byte_count >= MIN_SAVED_BYTE_COUNT || is_whole(it) && terminator != Terminator::Return;
            (byte_count > 0 || is_exit) && (adds_no_jump || loop_depth == 0 && saves_enough)
        };
        let (mut merged, mut remaining): (Vec<_>, Vec<_>) =
            group.into_iter().filter(|it| it.block != keeper.block).partition(is_profitable);
        if merged.is_empty() {
            remaining.push(keeper);
        } else {
            let tail = if is_whole(&keeper) { keeper.block } else { self.split_block(keeper) };
            for candidate in &merged {
                let block = &mut self.function.blocks[candidate.block as usize];
                (block.range.end, block.terminator) = (candidate.tail_start, Terminator::Jump(tail));
            }
            merged.extend((tail != keeper.block).then_some(Candidate { falls_through: true, ..keeper }));
            self.push_subgroups(merged, 0);
        }
        self.push_subgroups(remaining, byte_count);
    }

    /// Groups `candidates` by the instruction before their common tail.
    fn push_subgroups(&mut self, mut candidates: Vec<Candidate>, byte_count: u32) {
        candidates.retain_mut(|candidate| {
            let Some((_, instruction)) = self.find_extension(candidate) else { return false };
            let relocation = self.function.get_relocation(instruction).map(|it| (&it.target, it.addend));
            candidate.key = FxBuildHasher.hash_one((instruction.get_bytes(), relocation));
            true
        });
        candidates.sort_by_key(|candidate| candidate.key);
        let has_same_extension = |first: &Candidate, second: &Candidate| {
            let extensions = self.find_extension(first).zip(self.find_extension(second));
            first.key == second.key
                && extensions.is_some_and(|(first, second)| self.function.are_equal(first.1, second.1))
        };
        let groups = candidates.chunk_by(has_same_extension).filter(|group| group.len() > 1);
        let mut groups: Vec<_> = groups.map(|group| (group.to_vec(), byte_count)).collect();
        // The keys depend on the numbers of symbols, which must not affect the output.
        groups.sort_by_key(|(group, _)| group[0].block);
        self.worklist.extend(groups);
    }

    /// Moves the tail of `candidate` to a new block, and returns that.
    fn split_block(&mut self, candidate: Candidate) -> BlockIndex {
        let (tail, head) = (self.function.blocks.len() as u32, &mut self.function.blocks[candidate.block as usize]);
        let range = candidate.tail_start..head.range.end;
        let origin = self.function.instructions[range.start as usize..range.end as usize].first();
        let origin = origin.map_or(head.terminator_origin, |instruction| instruction.origin);
        let Block { terminator, terminator_origin, loop_depth, .. } = *head;
        (head.range.end, head.terminator, head.terminator_origin) = (range.start, Terminator::Jump(tail), origin);
        self.function.blocks.push(Block { terminator_origin, loop_depth, ..Block::new(range, terminator, origin) });
        let following = self.split_tails[candidate.block as usize].replace(tail);
        self.split_tails.push(following);
        self.liveness.add_block(self.function, tail);
        tail
    }
}
