//! Replaces the placeholder call of each patch site with instructions and stubs.

use llc_linkage::SymbolRef;

use super::disassemble::Disassembler;
use super::function::Terminator;
use super::stub::Stub;
use super::*;
use crate::{BranchKind, BranchTarget, PatchSite};

impl<T: InstructionSet> Disassembler<'_, T> {
    /// `placeholder` has the register effects of the site's calling convention, and ends at the offset `end`.
    pub fn expand_patch_site(&mut self, site: &PatchSite, placeholder: Instruction, end: u32) {
        let Instruction { reads, writes, .. } = placeholder;
        let list_registers = |slots: &[crate::RegisterSlot]| build_register_mask(slots.iter().map(|it| &it.register));
        match site {
            PatchSite::Code(code) => self.push_stub(Stub::Code(code.clone()), reads, writes),
            PatchSite::Inline(code) => self.push_stub(Stub::Unbound(code.clone()), 0, writes),
            PatchSite::NativeCall { callee, vector_count } => {
                self.push_branch(BranchKind::Call, callee, *vector_count, placeholder);
            }
            PatchSite::Entry { saved_registers } => {
                self.function.needs_frame_pointer = true;
                self.push_stub(Stub::Store(saved_registers.clone()), list_registers(saved_registers), writes);
            }
            PatchSite::ReadStackPointer { skips_arguments } => {
                self.push_stub(Stub::ReadStackPointer { skips_arguments: *skips_arguments }, reads, writes);
            }
            PatchSite::SetStackTop { probes } => self.push_stub(Stub::SetStackTop { probes: *probes }, reads, writes),
            PatchSite::Call(call) => {
                self.function.needs_frame_pointer = true;
                let spill_copy = call.returns_twice.then_some(self.function.spill_copy_count);
                self.function.spill_copy_count += u32::from(call.returns_twice);
                self.push_stub(Stub::Call { call: call.clone(), spill_copy }, 0, T::ALLOCATABLE);
            }
            PatchSite::Exit(exit) => {
                if let Some(callee) = &exit.callee
                    && exit.has_plain_epilogue()
                {
                    self.push_branch(BranchKind::Jump, callee, exit.vector_count, placeholder);
                    return self.end_block(Terminator::TailCall, end, end);
                }
                self.function.needs_frame_pointer = true;
                self.push_stub(Stub::Exit(exit.clone()), reads, 0);
                self.end_block(Terminator::Stop, end, end);
            }
        }
    }

    fn push_stub(&mut self, stub: Stub, reads: RegisterMask, writes: RegisterMask) {
        let instruction = self.function.create_stub(stub, reads, writes);
        self.push_instruction(instruction);
    }

    /// Appends a call or a tail call with the arguments of `placeholder`.
    fn push_branch(
        &mut self,
        kind: BranchKind,
        callee: &BranchTarget,
        vector_count: Option<u8>,
        placeholder: Instruction,
    ) {
        let (encoder, mut code, mut reads) = (T::ENCODER, Code::default(), placeholder.reads);
        let scratch = encoder.get_register_info().scratch;
        if let &BranchTarget::Pointer { slot, .. } = callee {
            let load = T::create_frame_move(scratch.get_number(), false);
            self.push_instruction(Instruction { frame_offset: self.frame.get_slot_offset(slot), ..load });
            reads |= scratch.to_mask();
        }
        if let Some(count) = vector_count {
            encoder.encode_vector_count(&mut code, count);
        }
        if !code.bytes.is_empty() {
            let instruction = T::decode_instruction(&[&code.bytes[..], &[0; 16]].concat()).instruction;
            reads |= instruction.writes;
            self.push_instruction(instruction);
            code.bytes.clear();
        }
        if let &BranchTarget::Pointer { kcfi_type: Some(type_id), .. } = callee {
            let mut check = Code::default();
            encoder.encode_kcfi_check(&mut check, type_id, self.input.function.subtarget);
            self.push_stub(Stub::Code(check), reads, T::CALL_CLOBBERED & !reads);
        }
        match callee {
            BranchTarget::Symbol(symbol) => encoder.encode_symbol_branch(&mut code, kind, SymbolRef::clone(symbol)),
            BranchTarget::Pointer { .. } => encoder.encode_indirect_branch(&mut code, kind, scratch),
            BranchTarget::Inline(_) => unreachable!("inline code is always called through a stub"),
        }
        let (kind, writes) = match kind {
            BranchKind::Call => (InstructionKind::Call, placeholder.writes),
            BranchKind::Jump => (InstructionKind::TailCall, 0),
        };
        let relocation = code.relocations.pop().map_or(0, |relocation| self.function.add_relocation(relocation));
        self.push_instruction(Instruction { relocation, ..Instruction::new(&code.bytes, kind, reads, writes) });
    }
}
