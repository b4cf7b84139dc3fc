//! Encodes a [`MachineFunction`]: first the body of each block, then the branches between the blocks.

use gimli::write::CallFrameInstruction as CfiInstruction;
use llc_linkage::SymbolRef;

use super::frame_layout::{FRAME_RECORD_SIZE, SlotMap};
use super::function::{BlockIndex, FrameState, Terminator};
use super::relaxation::{Branch, PlacedBlock, relax_branches};
use super::stub::{Stub, StubWriter};
use super::*;
use crate::BranchKind;

/// The block bodies, without branches or padding.
struct BodyWriter<'a, T> {
    function: &'a MachineFunction,
    input: &'a StageInput<'a>,
    layout: &'a FrameLayout,
    slots: &'a SlotMap,
    code: Code,
    /// Pairs of an offset in Cranelift's output and one in `code`.
    origins: Vec<(u32, u32)>,
    /// The block, the stub index and the range in the block of each stub that has a call or a template.
    stub_ranges: Vec<(BlockIndex, usize, Range<u32>)>,
    /// Whether the CFI at the end of `code` describes the frame, as opposed to the state at function entry.
    describes_frame: bool,
    instruction_set: std::marker::PhantomData<T>,
}

pub(super) fn assemble_function<T: InstructionSet>(
    function: &mut MachineFunction,
    input: &StageInput,
    layout: FrameLayout,
    slots: SlotMap,
) -> FinalCode {
    let code = Code {
        bytes: Vec::with_capacity(input.compiled.buffer.data().len() + 64),
        relocations: Vec::with_capacity(function.relocations.len()),
        cfi_instructions: Vec::with_capacity(16),
    };
    let (origins, instruction_set) = (Vec::new(), std::marker::PhantomData::<T>);
    let mut writer = BodyWriter {
        function,
        input,
        layout: &layout,
        slots: &slots,
        code,
        origins,
        stub_ranges: Vec::new(),
        describes_frame: false,
        instruction_set,
    };
    let (mut blocks, invokes) = writer.write_blocks();
    let BodyWriter { code: bodies, origins, stub_ranges, .. } = writer;

    let mut offsets = vec![0; function.blocks.len()];
    let size = relax_branches::<T>(&mut blocks, &mut offsets);
    let mut code = Code { bytes: Vec::with_capacity(size as usize), ..bodies };
    let mut offset_map = Vec::new();
    let (mut relocation_start, mut cfi_start, mut origin_start) = (0, 0, 0);
    for block in &blocks {
        let padding = offsets[block.index as usize] - code.get_offset();
        T::ENCODER.encode_nops(&mut code, padding);
        let shift = code.get_offset() - block.body.start;
        code.write_bytes(&bodies.bytes[block.body.start as usize..block.body.end as usize]);
        code.relocations[relocation_start..block.relocation_end].iter_mut().for_each(|it| it.offset += shift);
        code.cfi_instructions[cfi_start..block.cfi_end].iter_mut().for_each(|it| it.0 += shift);
        for &(origin, offset) in &origins[origin_start..block.origin_end] {
            offset_map.resize(offset_map.len().max(origin as usize + 1), offset + shift);
        }
        (relocation_start, cfi_start, origin_start) = (block.relocation_end, block.cfi_end, block.origin_end);
        for branch in block.branches.iter().flatten() {
            let distance = offsets[branch.target as usize].wrapping_sub(code.get_offset()) as i32;
            T::encode_branch(&mut code, branch.condition, distance, branch.size);
        }
    }
    if input.needs_offset_map {
        offset_map.resize(input.compiled.buffer.total_size() as usize + 1, size);
    }
    // CFI instructions after the last machine instruction have no effect.
    code.cfi_instructions.retain(|cfi| cfi.0 < size);

    let get_call_site = |(block, range): (BlockIndex, Range<u32>)| {
        let Terminator::Invoke { handler, landing_pad, .. } = function.blocks[block as usize].terminator else {
            unreachable!("only an invoke has a call site")
        };
        let start = offsets[block as usize];
        CallSite { range: start + range.start..start + range.end, handler: offsets[handler as usize], landing_pad }
    };
    let call_sites = invokes.into_iter().map(get_call_site).collect();
    let (mut constants, mut indirect_targets) = (std::mem::take(&mut function.constants), Vec::new());
    for table in &function.tables {
        let targets = table.targets.iter().map(|&target| offsets[target as usize]);
        match table.offset {
            Some(offset) => constants.jump_tables.push((offset, targets.collect())),
            None => indirect_targets.extend(targets),
        }
    }
    let (mut templates, mut template_labels) = (Vec::new(), Vec::new());
    for (block, stub, range) in stub_ranges {
        if let Stub::Assembly { index, layout } = &function.stubs[stub] {
            let start = offsets[block as usize] + range.start;
            templates.push((*index, start..start + layout.size));
            template_labels.extend(layout.labels.iter().map(|&(label, offset)| (label, start + offset)));
        }
    }
    let alignment = blocks.iter().map(|block| block.alignment).max().unwrap_or(1);
    FinalCode {
        code,
        alignment,
        constants,
        call_sites,
        indirect_targets,
        templates,
        template_labels,
        layout,
        slots,
        offset_map,
    }
}

impl<T: InstructionSet> BodyWriter<'_, T> {
    /// Also returns each block that ends in an invoke, with the range of the call in it.
    fn write_blocks(&mut self) -> (Vec<PlacedBlock>, Vec<(BlockIndex, Range<u32>)>) {
        let (function, subtarget) = (self.function, self.input.function.subtarget);
        let (mut blocks, mut invokes) = (Vec::with_capacity(function.order.len()), Vec::new());
        let indirect_targets = self.find_marked_blocks();
        let fenced_blocks = hardening::find_fenced_blocks(function, subtarget);
        for (position, &index) in function.order.iter().enumerate() {
            let (block, start) = (&function.blocks[index as usize], self.code.get_offset());
            let next = function.order.get(position + 1).copied();
            self.add_origin(block.origin);
            self.update_cfi(block.frame == FrameState::Present);
            if position == 0 {
                self.code.append(&T::ENCODER.encode_function_prefix(subtarget));
                if subtarget.calls_fentry {
                    let hook = SymbolRef::Named("__fentry__".into());
                    T::ENCODER.encode_symbol_branch(&mut self.code, BranchKind::Call, hook);
                }
            } else if indirect_targets.get(index as usize) == Some(&true) {
                T::ENCODER.encode_branch_target_marker(&mut self.code);
            }
            if fenced_blocks.get(index as usize) == Some(&true) {
                T::ENCODER.encode_speculation_barrier(&mut self.code, subtarget);
            }
            if block.frame == FrameState::Setup {
                T::encode_prologue(&mut self.code, self.layout, subtarget);
                self.describes_frame = true;
            }
            let instructions = &function.instructions[block.get_indices()];
            let (body, jump) =
                instructions.split_at(instructions.len() - usize::from(block.terminator == Terminator::TailCall));
            let mut last_range = 0..0;
            for instruction in body.iter().filter(|instruction| !instruction.is_deleted()) {
                let Some(range) = self.write_instruction(instruction) else { continue };
                last_range = range.start - start..range.end - start;
                if instruction.kind == InstructionKind::Stub {
                    self.stub_ranges.push((index, instruction.frame_offset as usize, last_range.clone()));
                }
            }
            let jump_to = |target| (Some(target) != next).then(|| Branch::new(None, target));
            let branches = match block.terminator {
                Terminator::Jump(target) => [jump_to(target), None],
                Terminator::Branch { condition, taken, next: other } if Some(taken) == next => {
                    [Some(Branch::new(Some(T::invert_condition(condition)), other)), None]
                }
                Terminator::Branch { condition, taken, next } => {
                    [Some(Branch::new(Some(condition), taken)), jump_to(next)]
                }
                Terminator::Invoke { next, .. } => {
                    invokes.push((index, last_range));
                    [jump_to(next), None]
                }
                Terminator::Return | Terminator::TailCall => {
                    let resumes_frame =
                        next.is_some_and(|next| function.blocks[next as usize].frame == FrameState::Present);
                    self.write_exit(jump.first(), block.terminator_origin, resumes_frame);
                    [None, None]
                }
                Terminator::Dispatch(_) | Terminator::Stop => [None, None],
            };
            self.add_origin(block.terminator_origin);
            blocks.push(PlacedBlock {
                index,
                body: start..self.code.get_offset(),
                alignment: block.alignment,
                branches,
                relocation_end: self.code.relocations.len(),
                cfi_end: self.code.cfi_instructions.len(),
                origin_end: self.origins.len(),
            });
        }
        (blocks, invokes)
    }

    /// Returns whether each block needs a branch target marker, or an empty list if none does.
    fn find_marked_blocks(&self) -> Vec<bool> {
        let function = self.function;
        if !self.input.function.subtarget.enforces_branch_targets {
            return Vec::new();
        }
        let mut is_marked = vec![false; function.blocks.len()];
        function.tables.iter().flat_map(|table| &table.targets).for_each(|&target| is_marked[target as usize] = true);
        for block in &function.blocks {
            if let Terminator::Invoke { handler, .. } = block.terminator {
                is_marked[handler as usize] = true;
            }
        }
        is_marked
    }

    #[inline]
    fn add_origin(&mut self, origin: u32) {
        if self.input.needs_offset_map {
            self.origins.push((origin, self.code.get_offset()));
        }
    }

    /// Returns the range of a call or an assembly template.
    #[inline]
    fn write_instruction(&mut self, instruction: &Instruction) -> Option<Range<u32>> {
        self.add_origin(instruction.origin);
        let (start, registers) = (self.code.get_offset(), T::ENCODER.get_register_info());
        if instruction.frame_access != FrameAccess::None {
            let offset = self.slots.map_operand(instruction, self.layout);
            let address = if self.layout.is_dynamic && !self.slots.is_outgoing_argument(instruction) {
                registers.frame_pointer.to_memory_operand(offset - self.layout.get_frame_pointer_offset())
            } else {
                registers.stack_pointer.to_memory_operand(offset)
            };
            T::encode_frame_access(&mut self.code, instruction, address);
        } else if instruction.kind == InstructionKind::Stub {
            let (subtarget, layout, slots) = (self.input.function.subtarget, self.layout, self.slots);
            let mut writer =
                StubWriter { encoder: T::ENCODER, registers, subtarget, layout, slots, code: &mut self.code };
            return writer.write_stub(&self.function.stubs[instruction.frame_offset as usize]);
        } else if !self.input.function.subtarget.hardening.changes_indirect_branches()
            || !hardening::try_encode_hardened_branch::<T>(&mut self.code, instruction, self.input.function.subtarget)
        {
            // A copy of fixed size is faster than one of `len` bytes.
            self.code.write_bytes(&instruction.bytes);
            self.code.bytes.truncate(start as usize + usize::from(instruction.len));
            let relocation = self.function.get_relocation(instruction);
            self.code.relocations.extend(relocation.map(|relocation| shift_relocation(relocation, start)));
        }
        (instruction.kind == InstructionKind::Call).then(|| start..self.code.get_offset())
    }

    /// Writes the epilogue, then `jump` or a return. `resumes_frame` is whether the next block has the frame.
    fn write_exit(&mut self, jump: Option<&Instruction>, origin: u32, resumes_frame: bool) {
        self.add_origin(jump.map_or(origin, |jump| jump.origin));
        let restores_cfi = self.describes_frame && resumes_frame;
        if restores_cfi {
            self.code.add_cfi(CfiInstruction::RememberState);
        }
        if self.describes_frame {
            T::encode_epilogue(&mut self.code, self.layout, self.input.function.subtarget);
        }
        match jump {
            Some(jump) => _ = self.write_instruction(jump),
            None => T::ENCODER.encode_return(&mut self.code, 0, self.input.function.subtarget),
        }
        if restores_cfi {
            self.code.add_cfi(CfiInstruction::RestoreState);
        } else {
            self.describes_frame = false;
        }
    }

    /// Makes the CFI describe the frame if `has_frame`, and otherwise the state at function entry.
    fn update_cfi(&mut self, has_frame: bool) {
        if std::mem::replace(&mut self.describes_frame, has_frame) == has_frame {
            return;
        }
        let (registers, layout) = (T::ENCODER.get_register_info(), self.layout);
        let (base, offset) = match has_frame {
            true if layout.has_frame_pointer => (registers.frame_pointer, FRAME_RECORD_SIZE),
            true => (registers.stack_pointer, layout.size as i32),
            false => (registers.stack_pointer, if registers.link_register.is_some() { 0 } else { 8 }),
        };
        self.code.add_cfi(CfiInstruction::Cfa(registers.to_dwarf_register(base), offset));
        let record =
            [Some((registers.frame_pointer, -FRAME_RECORD_SIZE)), registers.link_register.map(|link| (link, -8))];
        let record = record.into_iter().flatten().filter(|_| layout.has_frame_pointer);
        for (register, offset) in record.chain(layout.saved_registers.iter().copied()) {
            let register = registers.to_dwarf_register(register);
            self.code.add_cfi(if has_frame {
                CfiInstruction::Offset(register, offset)
            } else {
                CfiInstruction::Restore(register)
            });
        }
    }
}
