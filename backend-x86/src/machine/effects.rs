//! Converts between the fields of an instruction and the machine-code stage's view of it.

use llc_backend::machine::{FrameAccess, Instruction, InstructionKind, InstructionSet, RegisterMask, RenamedOperands};

use super::X86InstructionSet;
use super::fields::{Address, Encoding, FieldOffsets, Fields, Operand, RSP};
use super::forms::{Form, Usage, find_form};

pub const LEA: u16 = 0x8d;
pub const MOV_STORE: u16 = 0x89;
pub const MOV_LOAD: u16 = 0x8b;

impl Fields {
    /// Returns the number in each of the fields `reg`, `rm` and `source` that names a register.
    fn get_registers(&self) -> [Option<u8>; 3] {
        [
            Some(self.reg),
            if let Operand::Register(register) = self.rm { Some(register) } else { None },
            Some(self.source),
        ]
    }

    /// Whether an operand is `spl` to `dil` with a REX prefix, and `ah` to `bh` without.
    fn has_ambiguous_byte_register(&self, form: &Form) -> bool {
        form.usages
            .iter()
            .zip(self.get_registers())
            .any(|(usage, number)| usage.is_byte() && matches!(number, Some(4..8)))
    }

    pub fn is_call(&self) -> bool {
        self.opcode == 0xe8 || self.opcode == 0xff && self.reg & 7 == 2
    }

    /// Whether it moves a whole integer or vector register.
    fn is_full_move(&self) -> bool {
        match self.opcode {
            MOV_STORE | MOV_LOAD => self.is_wide,
            0x110 | 0x111 | 0x128 | 0x129 => self.repeat_prefix == 0,
            opcode => matches!(opcode, 0x16f | 0x17f),
        }
    }
}

/// Returns the fields and the form of `instruction`, if its effects are modelled.
pub fn parse_instruction(instruction: &Instruction) -> Option<(Fields, Form)> {
    let (mut fields, _) = Fields::parse(&instruction.bytes).filter(|(_, offsets)| offsets.end == instruction.len)?;
    if let (Operand::Memory(address), false) = (&mut fields.rm, instruction.frame_access == FrameAccess::None) {
        address.displacement = instruction.frame_offset;
    }
    Some((fields, find_modelled_form(&fields).filter(|_| fields.other_prefix == 0)?))
}

fn find_modelled_form(fields: &Fields) -> Option<Form> {
    find_form(fields).filter(|form| fields.encoding != Encoding::Legacy || !fields.has_ambiguous_byte_register(form))
}

/// Encodes `fields`, whose form must be modelled. A byte register from 4 to 7 is taken to be `spl` to `dil`.
pub fn create_instruction(fields: &Fields) -> Instruction {
    let form = find_form(fields).expect("the form of `fields` is modelled");
    let bytes = fields.encode(fields.has_ambiguous_byte_register(&form));
    let mut padded_bytes = [0; 16];
    padded_bytes[..bytes.len()].copy_from_slice(&bytes);
    let (fields, offsets) = Fields::parse(&padded_bytes).expect("an encoded instruction can be parsed");
    describe_instruction(&padded_bytes, &fields, &offsets)
}

#[inline]
pub fn describe_instruction(bytes: &[u8], fields: &Fields, offsets: &FieldOffsets) -> Instruction {
    let mut instruction = Instruction {
        bytes: *bytes.first_chunk().expect("the code is padded"),
        len: offsets.end,
        kind: InstructionKind::Other,
        operand_range: [offsets.operand, offsets.immediate],
        ..Instruction::DELETED
    };
    let form = find_modelled_form(fields);
    if let Operand::Memory(Address { base, index, displacement, .. }) = fields.rm {
        instruction.reads = [base, index].into_iter().flatten().fold(0, |mask, register| mask | 1 << register);
        if base == Some(RSP) {
            instruction.frame_offset = displacement;
            instruction.frame_access = match form.map(|form| form.usages[1]) {
                _ if fields.opcode == LEA => FrameAccess::Address,
                Some(usage) if !usage.is_written() => FrameAccess::Read,
                Some(usage) if !usage.is_read() => FrameAccess::Write,
                _ => FrameAccess::Modify,
            };
        }
    }
    let Some(form) = form else {
        let reads = instruction.reads | X86InstructionSet::ALLOCATABLE;
        return Instruction { reads, writes: X86InstructionSet::ALLOCATABLE, ..instruction };
    };
    (instruction.reads, instruction.writes) = (instruction.reads | form.implicit_reads, form.implicit_writes);
    for (usage, number) in form.usages.into_iter().zip(fields.get_registers()) {
        let bit: RegisterMask = number.map_or(0, |number| 1 << usage.get_mask_index(number));
        instruction.reads |= if usage.is_read() { bit } else { 0 };
        instruction.writes |= if usage.is_written() { bit } else { 0 };
    }
    instruction.kind = classify_instruction(fields, &form, instruction.frame_access);
    instruction
}

#[inline]
fn classify_instruction(fields: &Fields, form: &Form, frame_access: FrameAccess) -> InstructionKind {
    let [usage, rm_usage, _] = form.usages;
    let reg = usage.get_mask_index(fields.reg);
    match fields.rm {
        _ if fields.is_call() => InstructionKind::Call,
        _ if form.has_side_effects || fields.other_prefix != 0 => InstructionKind::Other,
        Operand::Register(rm) if fields.is_full_move() => {
            let rm = rm_usage.get_mask_index(rm);
            let (to, from) = if usage.is_written() { (reg, rm) } else { (rm, reg) };
            InstructionKind::Copy { to, from }
        }
        Operand::Memory(Address { index: None, .. }) if fields.is_full_move() && frame_access != FrameAccess::None => {
            if usage.is_written() {
                InstructionKind::Reload { to: reg }
            } else {
                InstructionKind::Spill { from: reg }
            }
        }
        Operand::Memory(_) | Operand::RipRelative(_) if fields.opcode != LEA => InstructionKind::Other,
        _ => InstructionKind::Pure,
    }
}

pub fn rename_register(instruction: &Instruction, from: u8, to: u8, renamed: RenamedOperands) -> Option<Instruction> {
    let (mut fields, form) = parse_instruction(instruction)?;
    let is_renamed = |usage: Usage| renamed.includes(usage.is_read(), usage.is_written());
    if renamed.includes(form.implicit_reads >> from & 1 != 0, form.implicit_writes >> from & 1 != 0) != Some(false) {
        return None;
    }
    let (mut unused_field, number) = (u8::MAX / 2, to & 15);
    let rm = match &mut fields.rm {
        Operand::Register(register) => register,
        Operand::Memory(Address { base, index, .. }) if renamed != RenamedOperands::Outputs => {
            [base, index].into_iter().filter(|field| **field == Some(from)).for_each(|field| *field = Some(number));
            &mut unused_field
        }
        _ => &mut unused_field,
    };
    for (usage, field) in form.usages.into_iter().zip([&mut fields.reg, rm, &mut fields.source]) {
        if usage.get_mask_index(*field) == from && is_renamed(usage)? {
            *field = number;
        }
    }
    let renamed = create_instruction(&fields);
    // A relocation's offset must stay valid.
    (instruction.relocation == 0 || renamed.len == instruction.len).then_some(renamed)
}
