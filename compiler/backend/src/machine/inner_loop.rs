//! Innermost loops without calls, the registers that they leave unused, and code on their entry and exit edges.

use llc_ir::cfg::LoopId;

use super::control_flow::ControlFlowInfo;
use super::function::{BlockIndex, Terminator};
use super::*;

const MAX_BLOCK_COUNT: usize = 48;

pub(super) struct InnerLoop {
    /// In topological order, so the header is first.
    pub blocks: Vec<BlockIndex>,
    /// The only block that enters the loop. It may also branch elsewhere.
    predecessor: BlockIndex,
    /// The registers that are dead on entry, and that one instruction of the loop writes.
    pub defined_once: RegisterMask,
    /// The registers that are dead on entry, and that the loop does not write.
    pub free: RegisterMask,
    /// The registers that are live on entry, and that the loop does not use.
    pub live_through: RegisterMask,
}

impl InnerLoop {
    pub fn new<T: InstructionSet>(
        function: &MachineFunction,
        liveness: &Liveness,
        control_flow: &ControlFlowInfo,
        id: LoopId,
    ) -> Option<Self> {
        let blocks = control_flow.loops.get_blocks(id);
        if !control_flow.loops[id].is_innermost || blocks.len() > MAX_BLOCK_COUNT {
            return None;
        }
        let blocks: Vec<_> = blocks.iter().map(|block| block.as_u32()).collect();
        let (mut written, mut written_twice, mut read) = (0, 0, 0);
        for &block in &blocks {
            read |= match function.blocks[block as usize].terminator {
                Terminator::Jump(_) => 0,
                Terminator::Branch { condition, .. } => condition.reads,
                // The edges of a jump table are not split.
                _ => !0,
            };
            for instruction in function.iter_instructions(block) {
                if instruction.kind == InstructionKind::Call {
                    return None;
                }
                (written, written_twice) = (written | instruction.writes, written_twice | written & instruction.writes);
                read |= instruction.reads;
            }
        }
        let (allocatable, live) = (T::ALLOCATABLE & !(T::TEMPORARIES | FLAGS), liveness.get_live_in(blocks[0])[0]);
        // A callee-saved register that the function does not save belongs to its caller.
        let unwritten = allocatable & !written & (!T::CALLEE_SAVED | function.clobbered);
        Some(Self {
            predecessor: find_predecessor(function, control_flow.find_loop_predecessor(id)?, blocks[0])?,
            blocks,
            defined_once: allocatable & !live & written & !written_twice,
            free: unwritten & !live,
            live_through: unwritten & live & !read,
        })
    }

    /// Inserts `instructions`, which must not change the flags, before the loop. Their results become live in it.
    pub fn insert_before(&self, function: &mut MachineFunction, liveness: &mut Liveness, instructions: &[Instruction]) {
        if instructions.is_empty() {
            return;
        }
        let registers = instructions.iter().fold(0, |mask, instruction| mask | instruction.writes);
        self.blocks.iter().for_each(|&block| liveness.add_live_in_registers(block, registers));
        let predecessor = &function.blocks[self.predecessor as usize];
        if let Terminator::Jump(_) = predecessor.terminator {
            function.insert_instructions(self.predecessor, predecessor.get_indices().end, instructions);
        } else {
            let preheader = function.split_edge(self.predecessor, self.blocks[0], instructions, true);
            liveness.add_block(function, preheader);
        }
    }

    /// Inserts on each exit edge those of `instructions` whose results are live after it.
    pub fn insert_after(&self, function: &mut MachineFunction, liveness: &mut Liveness, instructions: &[Instruction]) {
        for &block in &self.blocks {
            let Terminator::Branch { taken, next, .. } = function.blocks[block as usize].terminator else { continue };
            let Some(exit) = [taken, next].into_iter().find(|target| !self.blocks.contains(target)) else { continue };
            let live = liveness.get_live_in(exit)[0];
            let needed: Vec<_> = instructions.iter().copied().filter(|it| it.writes & live != 0).collect();
            if !needed.is_empty() {
                let edge = function.split_edge(block, exit, &needed, exit == block + 1);
                liveness.add_block(function, edge);
            }
        }
    }
}

/// Returns `analysed`, which entered the loop `header`, or the block that has since been inserted on that edge.
fn find_predecessor(function: &MachineFunction, analysed: BlockIndex, header: BlockIndex) -> Option<BlockIndex> {
    let targets = match function.blocks[analysed as usize].terminator {
        Terminator::Jump(target) => [target; 2],
        Terminator::Branch { taken, next, .. } => [taken, next],
        _ => return None,
    };
    let jumps_to_header = |&block: &BlockIndex| function.blocks[block as usize].terminator == Terminator::Jump(header);
    if targets.contains(&header) { Some(analysed) } else { targets.into_iter().find(jumps_to_header) }
}
