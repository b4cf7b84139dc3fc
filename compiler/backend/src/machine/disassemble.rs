//! Builds a [`MachineFunction`] from Cranelift's output.

use cranelift_codegen::{MachExceptionHandler, MachReloc, RelocTarget};
use llc_linkage::{AccessModel, CodeRelocation, SymbolRef};

use super::frame_layout::{FRAME_POINTER_OFFSET, OriginalFrame};
use super::function::{Block, FrameState, JumpTable, MachineFunction, Terminator};
use super::stub::Stub;
use super::*;
use crate::clif::{self, DebugTag, ExternalName};
use crate::{AddressKind, ExternalReference, PatchSite};

/// The traps with which Cranelift guards a division. Those operands are undefined behaviour in LLVM IR.
const DIVISION_TRAPS: [clif::TrapCode; 2] =
    [clif::TrapCode::INTEGER_DIVISION_BY_ZERO, clif::TrapCode::INTEGER_OVERFLOW];
/// The trap for a conversion of NaN to an integer, whose result is poison in LLVM IR.
const CONVERSION_TRAP: clif::TrapCode = clif::TrapCode::BAD_CONVERSION_TO_INTEGER;

/// The end of a block. The targets of `terminator` are offsets in Cranelift's output.
struct BlockEnd {
    instruction_count: u32,
    terminator: Terminator,
    origin: u32,
    next_origin: u32,
}

/// A direct call in Cranelift's output.
struct DirectCall<'a> {
    offset: u32,
    patch_site: Option<&'a PatchSite>,
    reads: RegisterMask,
    preserves_registers: bool,
}

pub(super) struct Disassembler<'a, T> {
    pub function: &'a mut MachineFunction,
    pub input: &'a StageInput<'a>,
    pub frame: &'a OriginalFrame,
    /// The offset of the instruction being decoded.
    pub origin: u32,
    ends: Vec<BlockEnd>,
    instruction_set: std::marker::PhantomData<T>,
}

pub(super) fn disassemble_function<T: InstructionSet>(
    function: &mut MachineFunction,
    input: &StageInput,
    frame: &OriginalFrame,
) {
    function.clear();
    function.clobbered = frame.saved_registers;
    let registers = T::ENCODER.get_register_info();
    let results = input.function.func.signature.returns.iter().map(|result| result.value_type);
    function.results = crate::builder::assign_native_registers(registers.native_results, results);
    let (code, calls) = apply_relocations::<T>(function, input);
    let instruction_set = std::marker::PhantomData::<T>;
    let mut disassembler = Disassembler { function, input, frame, origin: 0, ends: Vec::new(), instruction_set };
    disassembler.decode_instructions(code, &calls);
    disassembler.build_blocks();
    disassembler.add_landing_blocks();
    if input.level == RewriteLevel::Full && !input.needs_offset_map {
        disassembler.remove_traps_after_calls();
    }
}

/// Returns Cranelift's code with the instructions of symbol references patched, and its direct calls.
fn apply_relocations<'a, T: InstructionSet>(
    function: &mut MachineFunction,
    input: &'a StageInput,
) -> (Code, Vec<DirectCall<'a>>) {
    let (encoder, buffer, scratch) = (T::ENCODER, &input.compiled.buffer, input.function.scratch);
    // The padding lets a decoder read a fixed number of bytes.
    let mut code = Code { bytes: [buffer.data(), &[0; 16]].concat(), ..Code::default() };
    code.relocations.reserve(buffer.relocs().len());
    let mut calls = Vec::new();
    if let Some(constants) = &input.compiled.constants {
        function.constants.add_constant(constants.buffer.data(), constants.buffer.min_alignment);
        for reference in &constants.refs {
            encoder.relocate_constant(&mut code, reference, constants.offsets[reference.constant]);
        }
    }
    let mut data_offsets = rustc_hash::FxHashMap::default();
    for relocation in buffer.relocs() {
        let offset = relocation.offset.wrapping_sub(encoder.get_call_layout().1);
        let name = match relocation.target {
            RelocTarget::ExternalName(ExternalName::User(name)) => name,
            RelocTarget::ExternalName(ExternalName::LibCall(clif::LibCall::ElfTlsGetAddr)) => {
                encoder.relocate_call(&mut code, offset, SymbolRef::Named("__tls_get_addr".into()));
                continue;
            }
            ref other => panic!("unexpected relocation target {other:?} in Cranelift's output"),
        };
        let entry = &scratch.references[name.as_u32() as usize];
        let (reads, preserves_registers) = (entry.argument_registers, entry.preserves_registers);
        match &entry.reference {
            ExternalReference::Callee(callee) => {
                encoder.relocate_call(&mut code, offset, callee.clone());
                calls.push(DirectCall { offset, patch_site: None, reads, preserves_registers });
            }
            ExternalReference::PatchSite(site) => {
                calls.push(DirectCall { offset, patch_site: Some(site), reads, preserves_registers });
            }
            ExternalReference::Address(kind) => encoder.relocate_address(&mut code, relocation, kind),
            ExternalReference::Data(bytes) => {
                let start = *data_offsets.entry(bytes).or_insert_with(|| function.constants.add_constant(bytes, 16));
                let relocation = MachReloc { addend: relocation.addend + i64::from(start), ..relocation.clone() };
                let kind = AddressKind::Symbol(SymbolRef::Constants, AccessModel::Direct);
                encoder.relocate_address(&mut code, &relocation, &kind);
            }
        }
    }
    code.relocations.sort_by_key(|relocation| relocation.offset);
    (code, calls)
}

impl<T: InstructionSet> Disassembler<'_, T> {
    fn decode_instructions(&mut self, code: Code, calls: &[DirectCall]) {
        let (buffer, registers) = (&self.input.compiled.buffer, T::ENCODER.get_register_info());
        let (mut relocations, mut calls) = (code.relocations.into_iter().peekable(), calls.iter().peekable());
        let (mut call_sites, mut dispatches) = (buffer.call_sites().peekable(), self.input.dispatches);
        let (shortens, mut all_reads) = (self.input.level == RewriteLevel::Full, 0);
        let mut call_tags = buffer.debug_tags().peekable();
        let has_conversions = buffer.traps().iter().any(|trap| trap.code == CONVERSION_TRAP);
        while self.origin < buffer.total_size() {
            let origin = self.origin;
            // A branch island splits the range of a `br_table`, whose first part has no jump.
            if let [dispatch, rest @ ..] = dispatches
                && dispatch.range.end <= origin
            {
                dispatches = rest;
            }
            let Decoded { mut instruction, size, flow } = T::decode_instruction(&code.bytes[origin as usize..]);
            let mut end = origin + size;
            if let Some(relocation) = relocations.next_if(|relocation| relocation.offset < end) {
                let offset = relocation.offset - origin;
                instruction.relocation = self.function.add_relocation(CodeRelocation { offset, ..relocation });
            } else if shortens && flow == ControlFlow::Next {
                T::shorten_instruction(&mut instruction);
            }
            instruction.origin = origin;
            match flow {
                ControlFlow::FrameSetup => {}
                ControlFlow::Next if instruction.kind == InstructionKind::Call => {
                    let site = call_sites.next_if(|site| site.ret_addr == end);
                    let call = calls.next_if(|call| call.offset == origin);
                    let tags = call_tags.next_if(|tags| tags.offset == end).map(|tags| tags.tags);
                    (instruction.reads, instruction.writes) = match (call, &site) {
                        // For an invoke, Cranelift assumes that even a `PreserveAll` callee overwrites every register.
                        (Some(call), Some(site)) if call.preserves_registers && !site.exception_handlers.is_empty() => {
                            (call.reads, T::ALLOCATABLE)
                        }
                        (Some(call), _) if call.preserves_registers => (call.reads, 0),
                        (Some(call), _) => (call.reads, T::CALL_CLOBBERED),
                        (None, _) if let Some(&[DebugTag::User(low), DebugTag::User(high)]) = tags => {
                            let arguments = u64::from(high) << 32 | u64::from(low);
                            self.function.shared_call_targets |= instruction.reads & arguments;
                            (instruction.reads | arguments, T::CALL_CLOBBERED)
                        }
                        // The call of a TLS sequence, which may preserve more registers.
                        (None, _) => (instruction.reads | T::CALL_CLOBBERED, T::CALL_CLOBBERED),
                    };
                    match call.and_then(|call| call.patch_site) {
                        Some(patch_site) => self.expand_patch_site(patch_site, instruction, end),
                        None => self.function.instructions.push(instruction),
                    }
                    for handler in site.iter().flat_map(|site| site.exception_handlers) {
                        if let MachExceptionHandler::Tag(tag, handler) = handler {
                            let (handler, landing_pad) = (handler.as_offset(), tag.as_u32());
                            self.end_block(Terminator::Invoke { next: end, handler, landing_pad }, end, end);
                        }
                    }
                }
                ControlFlow::Next | ControlFlow::IndirectJump
                    if let [dispatch, rest @ ..] = dispatches
                        && dispatch.range.start <= origin
                        && instruction.frame_access == FrameAccess::None =>
                {
                    let pool = &mut self.function.constants.bytes;
                    let table_offset = (!dispatch.is_indirect).then(|| (pool.len() as u32).next_multiple_of(4));
                    let start = self.function.instructions.len();
                    T::rewrite_dispatch(self.function, instruction, table_offset);
                    self.function.instructions[start..].iter_mut().for_each(|it| it.origin = origin);
                    if flow == ControlFlow::IndirectJump {
                        self.read_jump_table(&code.bytes, end..dispatch.range.end, dispatch.is_indirect);
                        (end, dispatches) = (dispatch.range.end, rest);
                    }
                }
                ControlFlow::IndirectJump => panic!("the indirect jump at offset {origin} is not in a `br_table`"),
                ControlFlow::Next => {
                    if let InstructionKind::Copy { to, from } = instruction.kind
                        && Some(from) == T::OPTIONAL_FRAME_POINTER
                        && !self.input.function.frame.uses_frame_pointer
                    {
                        instruction = T::create_frame_address(to, FRAME_POINTER_OFFSET);
                    }
                    all_reads |= instruction.reads;
                    self.push_instruction(instruction);
                }
                ControlFlow::Branch { condition, distance } => {
                    let taken = origin.wrapping_add_signed(distance);
                    let terminator = match condition {
                        Some(_) if self.is_trap(&code.bytes, taken, &DIVISION_TRAPS) => Terminator::Jump(end),
                        Some(_) if has_conversions && self.is_conversion_check(&code.bytes, end) => {
                            Terminator::Jump(taken)
                        }
                        Some(condition) => Terminator::Branch { condition, taken, next: end },
                        None => Terminator::Jump(taken),
                    };
                    self.end_block(terminator, origin, end);
                }
                ControlFlow::Return => self.end_block(Terminator::Return, origin, end),
                ControlFlow::Trap => {
                    self.function.instructions.push(instruction);
                    self.end_block(Terminator::Stop, end, end);
                }
            }
            self.origin = end;
        }
        assert!(calls.next().is_none() && relocations.next().is_none(), "a relocation is outside every instruction");
        self.function.needs_frame_pointer |= all_reads & registers.frame_pointer.to_mask() != 0;
    }

    /// Appends `instruction`, unless it saves or restores a callee-saved register.
    pub fn push_instruction(&mut self, mut instruction: Instruction) {
        if !matches!(instruction.frame_access, FrameAccess::None | FrameAccess::Address) {
            if let InstructionKind::Spill { from: register } | InstructionKind::Reload { to: register } =
                instruction.kind
                && self.frame.is_callee_save(register, instruction.frame_offset)
            {
                return;
            }
            instruction.slot = self.frame.find_slot(instruction.frame_offset);
        }
        self.function.instructions.push(Instruction { origin: self.origin, ..instruction });
    }

    pub fn end_block(&mut self, terminator: Terminator, origin: u32, next_origin: u32) {
        let instruction_count = self.function.instructions.len() as u32;
        self.ends.push(BlockEnd { instruction_count, terminator, origin, next_origin });
    }

    fn has_trap_code(&self, offset: u32, codes: &[clif::TrapCode]) -> bool {
        let traps = self.input.compiled.buffer.traps();
        traps.binary_search_by_key(&offset, |trap| trap.offset).is_ok_and(|index| codes.contains(&traps[index].code))
    }

    fn is_trap(&self, bytes: &[u8], offset: u32, codes: &[clif::TrapCode]) -> bool {
        self.has_trap_code(offset, codes) && T::decode_instruction(&bytes[offset as usize..]).flow == ControlFlow::Trap
    }

    /// Whether the code at `offset` is the range check of `fcvt_to_sint`: a comparison, then a branch to its trap.
    fn is_conversion_check(&self, bytes: &[u8], offset: u32) -> bool {
        let comparison = T::decode_instruction(&bytes[offset as usize..]);
        let offset = offset + comparison.size;
        comparison.flow == ControlFlow::Next
            && matches!(T::decode_instruction(&bytes[offset as usize..]).flow, ControlFlow::Branch { distance, .. }
                if self.is_trap(bytes, offset.wrapping_add_signed(distance), &[CONVERSION_TRAP]))
    }

    /// Like llc's code, a block ends with its call if `unreachable` follows that.
    fn remove_traps_after_calls(&mut self) {
        for index in 0..self.function.blocks.len() {
            let block = &self.function.blocks[index];
            if block.terminator == Terminator::Stop
                && let [.., call, trap] = &self.function.instructions[block.get_indices()]
                && (call.kind, trap.kind) == (InstructionKind::Call, InstructionKind::Other)
                && self.has_trap_code(trap.origin, &[crate::UNREACHABLE])
            {
                self.function.blocks[index].range.end -= 1;
            }
        }
    }

    /// The last entry in `range` is the default target, which lowering has made unreachable.
    fn read_jump_table(&mut self, bytes: &[u8], range: Range<u32>, is_indirect: bool) {
        let entries = bytes[range.start as usize..range.end as usize - 4].as_chunks().0;
        let targets = entries.iter().map(|&entry| range.start.wrapping_add_signed(i32::from_le_bytes(entry))).collect();
        let offset = (!is_indirect).then(|| self.function.constants.add_constant(entries.as_flattened(), 4));
        self.function.tables.push(JumpTable { targets, offset });
        self.end_block(Terminator::Dispatch(self.function.tables.len() as u32 - 1), range.end, range.end);
    }

    /// Splits the instructions at each terminator and each branch target.
    fn build_blocks(&mut self) {
        let function = &mut *self.function;
        let mut targets: Vec<u32> = function.tables.iter().flat_map(|table| &table.targets).copied().collect();
        for end in &self.ends {
            if let Terminator::Jump(target)
            | Terminator::Branch { taken: target, .. }
            | Terminator::Invoke { handler: target, .. } = end.terminator
            {
                targets.push(target);
            }
        }
        targets.sort_unstable();
        // The entry block has the prologue, so it cannot be a branch target. Cranelift's prologue is never empty.
        let (mut targets, mut start, mut origin) = (targets.into_iter().peekable(), 0, 0);
        for end in &self.ends {
            while let Some(target) = targets.next_if(|&target| target < end.next_origin) {
                if target > origin {
                    let instructions = &function.instructions[start as usize..end.instruction_count as usize];
                    let split = start + instructions.partition_point(|it| it.origin < target) as u32;
                    let block = Block::new(start..split, Terminator::Jump(target), origin);
                    function.blocks.push(Block { terminator_origin: target, ..block });
                    (start, origin) = (split, target);
                }
            }
            let block = Block::new(start..end.instruction_count, end.terminator, origin);
            function.blocks.push(Block { terminator_origin: end.origin, ..block });
            (start, origin) = (end.instruction_count, end.next_origin);
        }
        assert_eq!(start as usize, function.instructions.len(), "Cranelift's code does not end in a terminator");
        let origins: Vec<u32> = function.blocks.iter().map(|block| block.origin).collect();
        function.map_targets(|offset| origins.binary_search(&offset).expect("a branch target starts a block") as u32);
        function.blocks[0].frame = FrameState::Setup;
        function.order.extend(0..origins.len() as u32);
    }

    /// Gives an invoke that moves the stack pointer a handler block that first restores it.
    fn add_landing_blocks(&mut self) {
        let function = &mut *self.function;
        for index in 0..function.blocks.len() {
            let Terminator::Invoke { next, handler, landing_pad } = function.blocks[index].terminator else { continue };
            let call = function.instructions[function.blocks[index].range.end as usize - 1];
            if call.kind == InstructionKind::Stub
                && let Stub::Call { call, .. } = &function.stubs[call.frame_offset as usize]
            {
                let restore = function.create_stub(Stub::RestoreStackPointer(call.stack.slot), 0, 0);
                let handler = function.add_block(&[restore], Terminator::Jump(handler), self.origin);
                function.order.push(handler);
                function.blocks[index].terminator = Terminator::Invoke { next, handler, landing_pad };
            }
        }
    }
}
