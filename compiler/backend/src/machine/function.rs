//! A function as a control-flow graph of machine instructions.

use std::ops::Range;

use llc_linkage::{CodeRelocation, ConstantPool, SymbolRef};

use super::control_flow::ControlFlowInfo;
use super::stub::Stub;
use super::{Condition, Instruction, InstructionKind, RegisterMask};

/// An index into [`MachineFunction::blocks`].
pub(super) type BlockIndex = u32;

/// One thread reuses its buffers across functions.
#[derive(Default)]
pub struct MachineFunction {
    pub instructions: Vec<Instruction>,
    /// Each offset is relative to the start of the instruction that has the relocation.
    pub relocations: Vec<CodeRelocation>,
    pub constants: ConstantPool,
    /// The first is the entry.
    pub(super) blocks: Vec<Block>,
    /// The blocks to emit. If Cranelift's offsets are to be mapped, its blocks keep their order.
    pub(super) order: Vec<BlockIndex>,
    pub(super) tables: Vec<JumpTable>,
    pub(super) stubs: Vec<Stub>,
    /// The callee-saved registers that may be overwritten.
    pub(super) clobbered: RegisterMask,
    /// The registers that a return instruction reads.
    pub(super) results: RegisterMask,
    pub(super) needs_frame_pointer: bool,
    /// The number of `returns_twice` calls, each of which has a copy of the spill area.
    pub(super) spill_copy_count: u32,
    /// The registers that hold both the target and an argument of some indirect call.
    pub shared_call_targets: RegisterMask,
    /// The blocks on split edges that are not in `order` yet, each after the block that it should precede, if any.
    edge_blocks: Vec<(Option<BlockIndex>, BlockIndex)>,
    pub(super) control_flow: ControlFlowInfo,
}

#[derive(Clone)]
pub(super) struct Block {
    pub range: Range<u32>,
    pub terminator: Terminator,
    /// The offsets in Cranelift's output of the block and of its terminator.
    pub origin: u32,
    pub terminator_origin: u32,
    pub alignment: u32,
    pub loop_depth: u32,
    pub frame: FrameState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FrameState {
    /// The block starts with the prologue.
    Setup,
    Present,
    /// The block runs before the prologue.
    Absent,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Terminator {
    Jump(BlockIndex),
    Branch {
        condition: Condition,
        taken: BlockIndex,
        next: BlockIndex,
    },
    /// The last instruction is a call that may unwind to `handler`.
    Invoke {
        next: BlockIndex,
        handler: BlockIndex,
        landing_pad: u32,
    },
    /// The last instruction jumps to a target of the table with this index.
    Dispatch(u32),
    Return,
    /// The last instruction is a jump that follows the epilogue.
    TailCall,
    /// The last instruction does not continue.
    Stop,
}

pub(super) struct JumpTable {
    pub targets: Vec<BlockIndex>,
    /// The offset in the constant pool. `None` for an indirect dispatch, whose targets are only its successors.
    pub offset: Option<u32>,
}

impl Block {
    pub fn new(range: Range<u32>, terminator: Terminator, origin: u32) -> Self {
        Self {
            range,
            terminator,
            origin,
            terminator_origin: origin,
            alignment: 1,
            loop_depth: 0,
            frame: FrameState::Present,
        }
    }

    pub fn get_indices(&self) -> Range<usize> {
        self.range.start as usize..self.range.end as usize
    }
}

impl MachineFunction {
    pub(super) fn clear(&mut self) {
        self.instructions.clear();
        self.relocations.clear();
        self.blocks.clear();
        self.order.clear();
        self.tables.clear();
        self.edge_blocks.clear();
        self.stubs.clear();
        self.constants = ConstantPool::default();
        (self.needs_frame_pointer, self.spill_copy_count, self.shared_call_targets) = (false, 0, 0);
    }

    /// Returns the value of [`Instruction::relocation`] for `relocation`.
    pub fn add_relocation(&mut self, relocation: CodeRelocation) -> u32 {
        self.relocations.push(relocation);
        self.relocations.len() as u32
    }

    /// As [`Self::add_relocation`], for a reference to the constant pool from the field at `offset`.
    pub fn add_constant_relocation(&mut self, offset: u32, r_type: object::elf::RelocationType, addend: i64) -> u32 {
        self.add_relocation(CodeRelocation { offset, r_type: r_type.0, target: SymbolRef::Constants, addend })
    }

    pub fn get_relocation(&self, instruction: &Instruction) -> Option<&CodeRelocation> {
        self.relocations.get((instruction.relocation as usize).wrapping_sub(1))
    }

    /// Whether `first` and `second` have the same encoding in the final code, and the same operands.
    pub(super) fn are_equal(&self, first: &Instruction, second: &Instruction) -> bool {
        let get_key = |it: &Instruction| (it.kind, it.reads, it.writes, it.frame_offset, it.slot);
        first.get_bytes() == second.get_bytes()
            && first.kind != InstructionKind::Stub
            && get_key(first) == get_key(second)
            && self.get_relocation(first) == self.get_relocation(second)
    }

    pub(super) fn is_indirect_dispatch(&self, block: BlockIndex) -> bool {
        matches!(self.blocks[block as usize].terminator, Terminator::Dispatch(table)
            if self.tables[table as usize].offset.is_none())
    }

    /// Returns, for each block, the number of edges to it from the blocks in `order`.
    pub(super) fn count_incoming_edges(&self) -> Vec<u32> {
        let mut counts = vec![0; self.blocks.len()];
        self.order.iter().for_each(|&block| self.for_each_successor(block, |target| counts[target as usize] += 1));
        counts
    }

    /// Returns, for each block in `order`, its position there.
    pub(super) fn compute_positions(&self) -> Vec<u32> {
        let mut positions = vec![0; self.blocks.len()];
        (0..).zip(&self.order).for_each(|(position, &block)| positions[block as usize] = position);
        positions
    }

    pub(super) fn iter_instructions(&self, block: BlockIndex) -> impl DoubleEndedIterator<Item = &Instruction> {
        self.instructions[self.blocks[block as usize].get_indices()].iter().filter(|it| !it.is_deleted())
    }

    #[inline]
    pub(super) fn for_each_successor(&self, block: BlockIndex, mut visit: impl FnMut(BlockIndex)) {
        match self.blocks[block as usize].terminator {
            Terminator::Jump(target) => visit(target),
            Terminator::Branch { taken: other, next, .. } | Terminator::Invoke { handler: other, next, .. } => {
                visit(other);
                visit(next);
            }
            Terminator::Dispatch(table) => self.tables[table as usize].targets.iter().copied().for_each(visit),
            Terminator::Return | Terminator::TailCall | Terminator::Stop => {}
        }
    }

    /// Whether the block at `position` in `order` may continue at the next one without a jump.
    pub(super) fn falls_through(&self, position: usize) -> bool {
        let (block, next, mut is_successor) = (self.order[position], self.order.get(position + 1), false);
        if !matches!(self.blocks[block as usize].terminator, Terminator::Dispatch(_)) {
            self.for_each_successor(block, |target| is_successor |= Some(&target) == next);
        }
        is_successor
    }

    /// Replaces each branch target and table entry with the result of `map_target`.
    pub(super) fn map_targets(&mut self, mut map_target: impl FnMut(BlockIndex) -> BlockIndex) {
        for block in &mut self.blocks {
            block.terminator.map_targets(&mut map_target);
        }
        self.tables.iter_mut().flat_map(|table| &mut table.targets).for_each(|target| *target = map_target(*target));
    }

    /// Adds a block that is not in `order` yet.
    pub(super) fn add_block(
        &mut self,
        instructions: &[Instruction],
        terminator: Terminator,
        origin: u32,
    ) -> BlockIndex {
        let range = self.append_instructions(instructions);
        self.blocks.push(Block::new(range, terminator, origin));
        self.blocks.len() as u32 - 1
    }

    /// Returns a new block with `instructions` on the edge from `source` to `target`. [`Self::place_edge_blocks`] puts it
    /// before `target` if `precedes_target`, and otherwise last.
    pub(super) fn split_edge(
        &mut self,
        source: BlockIndex,
        target: BlockIndex,
        instructions: &[Instruction],
        precedes_target: bool,
    ) -> BlockIndex {
        let Block { terminator_origin: origin, loop_depth, .. } = self.blocks[source as usize];
        let instructions: Vec<_> = instructions.iter().map(|&it| Instruction { origin, ..it }).collect();
        let block = self.add_block(&instructions, Terminator::Jump(target), origin);
        self.blocks[block as usize].loop_depth = loop_depth.min(self.blocks[target as usize].loop_depth);
        self.blocks[source as usize].terminator.map_targets(|it| if it == target { block } else { it });
        self.edge_blocks.push((precedes_target.then_some(target), block));
        block
    }

    /// Returns whether any edge has been split.
    pub(super) fn place_edge_blocks(&mut self) -> bool {
        if self.edge_blocks.is_empty() {
            return false;
        }
        let (positions, edge_blocks) = (self.compute_positions(), self.edge_blocks.drain(..));
        let get_position = |target: Option<BlockIndex>| target.map_or(u32::MAX, |it| positions[it as usize]);
        let mut keyed: Vec<_> = edge_blocks.map(|(target, block)| (get_position(target), block)).collect();
        keyed.extend((0..).zip(self.order.iter().copied()));
        keyed.sort_by_key(|&(position, _)| position);
        self.order = keyed.into_iter().map(|(_, block)| block).collect();
        true
    }

    /// Inserts `instructions`, which come from another block, before the instruction `index` of `block` or at its end.
    pub(super) fn insert_instructions(&mut self, block: BlockIndex, index: usize, instructions: &[Instruction]) {
        let (block, start) = (&mut self.blocks[block as usize], self.instructions.len() as u32);
        let indices = block.get_indices();
        let origin = if index < indices.end { self.instructions[index].origin } else { block.terminator_origin };
        self.instructions.extend_from_within(indices.start..index);
        self.instructions.extend(instructions.iter().map(|&instruction| Instruction { origin, ..instruction }));
        self.instructions.extend_from_within(index..indices.end);
        block.range = start..self.instructions.len() as u32;
    }

    pub(super) fn append_instructions(&mut self, instructions: &[Instruction]) -> Range<u32> {
        let start = self.instructions.len() as u32;
        self.instructions.extend_from_slice(instructions);
        start..self.instructions.len() as u32
    }
}

impl Terminator {
    /// Does not change the entries of a table.
    pub fn map_targets(&mut self, mut map_target: impl FnMut(BlockIndex) -> BlockIndex) {
        match self {
            Self::Jump(target) => *target = map_target(*target),
            Self::Branch { taken: other, next, .. } | Self::Invoke { handler: other, next, .. } => {
                (*other, *next) = (map_target(*other), map_target(*next));
            }
            Self::Dispatch(_) | Self::Return | Self::TailCall | Self::Stop => {}
        }
    }
}
