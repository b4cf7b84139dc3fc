//! The block order and the loops of a [`MachineFunction`].

use cranelift_entity::EntityRef;
use llc_ir::BlockId;
use llc_ir::cfg::{ControlFlowGraph, DominatorTree, LoopId, LoopInfo};

use super::function::{BlockIndex, MachineFunction, Terminator};
use super::{FrameAccess, RegisterMask};

impl ControlFlowGraph for MachineFunction {
    fn get_block_count(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    fn get_successor_count(&self, block: BlockId) -> usize {
        match self.blocks[block.index()].terminator {
            Terminator::Jump(_) => 1,
            Terminator::Branch { .. } | Terminator::Invoke { .. } => 2,
            Terminator::Dispatch(table) => self.tables[table as usize].targets.len(),
            Terminator::Return | Terminator::TailCall | Terminator::Stop => 0,
        }
    }

    #[inline]
    fn get_successor(&self, block: BlockId, index: usize) -> BlockId {
        BlockId::from_u32(match self.blocks[block.index()].terminator {
            Terminator::Jump(target) => target,
            Terminator::Branch { taken: other, next, .. } | Terminator::Invoke { handler: other, next, .. } => {
                [next, other][index]
            }
            Terminator::Dispatch(table) => self.tables[table as usize].targets[index],
            Terminator::Return | Terminator::TailCall | Terminator::Stop => unreachable!("the block has no successor"),
        })
    }
}

/// What some instructions may overwrite.
#[derive(Clone, Copy, Default)]
pub(super) struct Overwritten {
    pub registers: RegisterMask,
    /// A bit for each spill slot, modulo 64.
    slots: u64,
}

impl Overwritten {
    pub const ALL: Self = Self { registers: !0, slots: !0 };

    pub fn may_include_slot(self, slot: u32) -> bool {
        self.slots >> (slot % 64) & 1 != 0
    }
}

/// Valid until a pass changes the edges.
#[derive(Default)]
pub(super) struct ControlFlowInfo {
    pub dominators: DominatorTree,
    pub loops: LoopInfo,
}

impl ControlFlowInfo {
    /// Also sets the `loop_depth` of each block.
    pub fn analyse_function(&mut self, function: &mut MachineFunction) {
        self.dominators.compute_tree(&*function);
        if self.loops.find_loops(&*function, &self.dominators) {
            for (index, block) in function.blocks.iter_mut().enumerate() {
                block.loop_depth = self.loops.get_loop_depth(BlockId::new(index));
            }
        }
    }

    pub fn iter_reverse_postorder(&self) -> impl Iterator<Item = BlockIndex> {
        self.dominators.order.get_reverse_postorder().iter().map(|block| block.as_u32())
    }

    /// Returns what each loop overwrites, by the index of its id.
    pub fn summarise_loops(&self, function: &MachineFunction) -> Vec<Overwritten> {
        let mut summaries = vec![Overwritten::default(); self.loops.iter_loops().count()];
        if summaries.is_empty() {
            return summaries;
        }
        for (index, block) in function.blocks.iter().enumerate() {
            let Some(id) = self.loops.get_loop(BlockId::new(index)) else { continue };
            let summary = &mut summaries[id.index()];
            for instruction in &function.instructions[block.get_indices()] {
                let writes_slot = instruction.slot != 0 && instruction.frame_access != FrameAccess::Read;
                summary.registers |= instruction.writes;
                summary.slots |= u64::from(writes_slot) << (instruction.slot % 64);
            }
        }
        for id in self.loops.iter_loops() {
            if let Some(parent) = self.loops[id].parent {
                summaries[parent.index()].registers |= summaries[id.index()].registers;
                summaries[parent.index()].slots |= summaries[id.index()].slots;
            }
        }
        summaries
    }

    /// Returns the only block outside the loop `id` that enters it.
    pub fn find_loop_predecessor(&self, id: LoopId) -> Option<BlockIndex> {
        let edges = self.dominators.predecessors.get_edges(self.loops[id].header).iter();
        let mut entries = edges.filter(|edge| !self.loops.contains_block(id, edge.from));
        entries.next().filter(|_| entries.next().is_none()).map(|edge| edge.from.as_u32())
    }
}
