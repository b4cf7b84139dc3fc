//! An instruction as the peephole rules see it.

use llc_backend::machine::{Instruction, Window};
use llc_linkage::CodeRelocation;
use object::elf;

use super::effects::{MOV_LOAD, create_instruction, parse_instruction};
use super::fields::{Fields, Operand};
use super::forms::find_form;

/// The numbers of the arithmetic operations, in an opcode or as its extension.
pub const ADD: u8 = 0;
pub const OR: u8 = 1;
pub const AND: u8 = 4;
pub const SUB: u8 = 5;
pub const XOR: u8 = 6;
pub const CMP: u8 = 7;

#[derive(Clone)]
pub struct Parsed {
    pub instruction: Instruction,
    /// Never one of the short forms on the accumulator.
    pub fields: Fields,
    /// That of a RIP-relative operand. Its addend is as for an instruction without an immediate.
    pub relocation: Option<CodeRelocation>,
}

impl Parsed {
    /// Returns `None` for an instruction that is not modelled, or that has a relocation that linkers may rewrite.
    pub fn new(window: &Window, index: usize) -> Option<Self> {
        let instruction = window.function.instructions[index];
        let relocation = window.function.get_relocation(&instruction);
        if relocation.is_some_and(|relocation| relocation.r_type != elf::R_X86_64_PC32.0) {
            return None;
        }
        let (mut fields, _) = parse_instruction(&instruction)?;
        let relocation =
            relocation.map(|it| CodeRelocation { addend: it.addend + i64::from(fields.immediate_size), ..it.clone() });
        let rm = Operand::Register(0);
        match fields.opcode {
            opcode @ ..0x40 if opcode & 4 != 0 => {
                fields = Fields { opcode: 0x80 | opcode & 1, reg: opcode as u8 >> 3, rm, ..fields }
            }
            opcode @ (0xa8 | 0xa9) => fields = Fields { opcode: 0xf6 | opcode & 1, reg: 0, rm, ..fields },
            _ => {}
        }
        Some(Self { instruction, fields, relocation })
    }

    pub fn has_memory_operand(&self) -> bool {
        matches!(self.fields.rm, Operand::Memory(_) | Operand::RipRelative(_))
    }

    pub fn is_addressed_by(&self, register: u8) -> bool {
        matches!(self.fields.rm, Operand::Memory(address) if [address.base, address.index].contains(&Some(register)))
    }

    pub fn has_same_address(&self, other: &Self) -> bool {
        let [first, second] = [self, other].map(|it| it.relocation.as_ref().map(|it| (&it.target, it.addend)));
        first == second && (first.is_some() || self.fields.rm == other.fields.rm)
    }

    /// Returns the size in bytes of the integer in the `rm` field.
    pub fn get_operand_size(&self) -> u8 {
        match self.fields.opcode {
            0x1b7 | 0x1bf => 2,
            0x63 => 4,
            0x16e => 4 << u8::from(self.fields.is_wide),
            _ if find_form(&self.fields).is_some_and(|form| form.usages[1].is_byte()) => 1,
            _ if self.fields.is_wide => 8,
            _ if self.fields.has_operand_size_prefix => 2,
            _ => 4,
        }
    }

    /// Returns the number of bytes that the instruction loads, if it only loads an integer and extends it.
    pub fn get_loaded_size(&self) -> Option<u8> {
        let is_load = matches!(self.fields.opcode, MOV_LOAD | 0x63 | 0x1b6 | 0x1b7 | 0x1be | 0x1bf);
        (is_load && self.has_memory_operand()).then(|| self.get_operand_size())
    }

    /// Encodes `fields` with the `rm` operand of this instruction.
    pub fn create_with_operand(&self, window: &mut Window, fields: Fields) -> Instruction {
        let instruction = create_instruction(&Fields { rm: self.fields.rm, ..fields });
        let relocation = self.relocation.as_ref().map_or(0, |relocation| {
            let offset = u32::from(instruction.operand_range[1]) - 4;
            let addend = relocation.addend - i64::from(fields.immediate_size);
            window.function.add_relocation(CodeRelocation { offset, addend, ..relocation.clone() })
        });
        Instruction { relocation, slot: self.instruction.slot, ..instruction }
    }
}

/// Whether the instruction `fields` reads `register` implicitly or through another field than `rm`.
pub fn reads_besides_rm(fields: Fields, register: u8) -> bool {
    create_instruction(&Fields { rm: Operand::RipRelative(0), ..fields }).reads >> register & 1 != 0
}
