//! Loop-invariant code motion: moves constants, addresses and reloads out of innermost loops, into registers that the
//! loop leaves unused. It therefore never causes a spill.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::coalescing::rename;
use super::control_flow::{ControlFlowInfo, Overwritten};
use super::inner_loop::InnerLoop;
use super::*;

/// The number of instructions that are searched for the uses of a hoisted value.
const MAX_SEARCH_DISTANCE: usize = 64;

struct LoopState {
    overwritten: Overwritten,
    defined_once: RegisterMask,
    free: RegisterMask,
    hoisted: Vec<Instruction>,
}

pub(super) fn hoist_invariants<T: InstructionSet>(
    function: &mut MachineFunction,
    liveness: &mut Liveness,
    control_flow: &ControlFlowInfo,
) {
    let summaries = control_flow.summarise_loops(function);
    for id in control_flow.loops.iter_loops() {
        let Some(inner_loop) = InnerLoop::new::<T>(function, liveness, control_flow, id) else { continue };
        let InnerLoop { defined_once, free, .. } = inner_loop;
        let mut state = LoopState { overwritten: summaries[id.index()], defined_once, free, hoisted: Vec::new() };
        for &block in &inner_loop.blocks {
            let (indices, live_out) =
                (function.blocks[block as usize].get_indices(), liveness.get_live_out_registers(function, block));
            for index in indices.clone() {
                if state.is_invariant::<T>(function, &function.instructions[index]) {
                    state.try_hoist::<T>(function, index..indices.end, live_out);
                }
            }
        }
        inner_loop.insert_before(function, liveness, &state.hoisted);
    }
    function.place_edge_blocks();
}

impl LoopState {
    fn is_invariant<T: InstructionSet>(&self, function: &MachineFunction, instruction: &Instruction) -> bool {
        instruction.reads & self.overwritten.registers == 0
            && instruction.writes.is_power_of_two()
            && instruction.writes != FLAGS
            && match instruction.kind {
                InstructionKind::Pure => true,
                InstructionKind::Reload { .. } => {
                    instruction.slot != 0 && !self.overwritten.may_include_slot(instruction.slot)
                }
                InstructionKind::Other => {
                    function.get_relocation(instruction).is_some_and(|it| T::is_constant_load(instruction, it))
                }
                _ => false,
            }
    }

    /// Hoists the first of the instructions `indices`, which extend to the end of their block.
    fn try_hoist<T: InstructionSet>(
        &mut self,
        function: &mut MachineFunction,
        indices: Range<usize>,
        live_out: RegisterMask,
    ) -> Option<()> {
        let definition = function.instructions[indices.start];
        let from = definition.writes.trailing_zeros() as u8;
        if definition.writes & self.defined_once != 0 {
            self.overwritten.registers &= !definition.writes;
            self.hoisted.push(definition);
            function.instructions[indices.start].delete();
            return Some(());
        }
        let retarget = |to: u8| Some((to, rename::<T>(function, &definition, from, to, RenamedOperands::Outputs)?));
        let same_class = self.hoisted.iter().filter(|hoisted| hoisted.writes & get_class_mask(from) != 0);
        let existing = same_class.into_iter().find_map(|hoisted| {
            retarget(hoisted.writes.trailing_zeros() as u8).filter(|it| function.are_equal(&it.1, hoisted))
        });
        let (to, hoisted) = existing.or_else(|| iter_bits(self.free & get_class_mask(from)).find_map(retarget))?;

        let (mut replacements, mut needs_copy) = (SmallVec::<_, 4>::new(), live_out & definition.writes != 0);
        for index in indices.start + 1..indices.end {
            let user = &function.instructions[index];
            if user.reads & definition.writes != 0 {
                let Some(renamed) = rename::<T>(function, user, from, to, RenamedOperands::Inputs) else {
                    needs_copy = true;
                    break;
                };
                replacements.push((index, renamed));
            }
            let is_overwritten = user.writes & definition.writes != 0;
            if is_overwritten || index - indices.start > MAX_SEARCH_DISTANCE {
                needs_copy = !is_overwritten;
                break;
            }
        }
        // A copy costs as much as an instruction that does not access memory.
        if needs_copy && definition.kind == InstructionKind::Pure {
            return None;
        }
        replacements.into_iter().for_each(|(index, renamed)| function.instructions[index] = renamed);
        function.instructions[indices.start].replace_with(if needs_copy {
            T::create_copy(from, to)
        } else {
            Instruction::DELETED
        });
        self.free &= !(1 << to);
        self.hoisted.extend(existing.is_none().then_some(hoisted));
        Some(())
    }
}
