//! Converts an instruction word to the machine-code stage's view of it.

use llc_backend::machine::{FIRST_VECTOR, FrameAccess, Instruction, InstructionKind, InstructionSet, RenamedOperands};

use super::Aarch64InstructionSet;
use super::forms::{SP_OR_ZERO, decode_memory_access, find_form};

/// `orr xd, xzr, xm` and `orr vd.16b, vn.16b, vm.16b`, without their registers.
pub const MOVE: u32 = 0xaa00_03e0;
pub const VECTOR_MOVE: u32 = 0x4ea0_1c00;
/// `add xd, xn, #0`
pub const ADD_IMMEDIATE: u32 = 0x9100_0000;

pub fn get_word(instruction: &Instruction) -> u32 {
    u32::from_le_bytes(*instruction.bytes.first_chunk().expect("an instruction has room for a word"))
}

/// Whether `word` has `sp` as its base register or first source.
pub fn reads_stack_pointer(word: u32) -> bool {
    let is_load_or_store = word & 0x0a00_0000 == 0x0800_0000 && word & 0x3b00_0000 != 0x1800_0000;
    word >> 5 & 31 == SP_OR_ZERO && (is_load_or_store || find_form(word).is_some_and(|form| form.fields[1].allows_sp))
}

#[inline]
pub fn describe_word(word: u32) -> Instruction {
    let all = Aarch64InstructionSet::ALLOCATABLE;
    let Some(form) = find_form(word) else {
        let reads = if word == super::NOP { 0 } else { all };
        return Instruction::new(&word.to_le_bytes(), InstructionKind::Other, reads, reads);
    };
    let (mut reads, mut writes) = (form.implicit_reads, form.implicit_writes);
    for field in form.fields {
        let bit = field.get_mask_index(word).map_or(0, |index| 1 << index);
        (reads, writes) = (reads | (bit * u64::from(field.is_read)), writes | (bit * u64::from(field.is_written)));
    }
    let [to, first, second] = [0, 5, 16].map(|shift| (word >> shift & 31) as u8);
    let kind = match word {
        _ if word & 0xffe0_ffe0 == MOVE && to.max(second) < 31 => InstructionKind::Copy { to, from: second },
        _ if word & 0xffe0_fc00 == VECTOR_MOVE && first == second => {
            InstructionKind::Copy { to: FIRST_VECTOR + to, from: FIRST_VECTOR + first }
        }
        _ if form.has_side_effects => InstructionKind::Other,
        _ => InstructionKind::Pure,
    };
    Instruction::new(&word.to_le_bytes(), kind, reads, writes)
}

/// Describes `word`, a load, a store or an `add` with the base `sp`, as an access to the frame at `frame_offset`.
pub fn describe_frame_access(word: u32, frame_offset: i32) -> Instruction {
    let register = (word & 31) as u8;
    let Some(access) = decode_memory_access(word) else {
        assert!(
            word & 0x9f00_0000 == ADD_IMMEDIATE || word & 0x9f20_0000 == 0x8b20_0000,
            "unexpected use of sp: {word:#x}"
        );
        let address = describe_word(ADD_IMMEDIATE | SP_OR_ZERO << 5 | word & 31);
        return Instruction { frame_offset, frame_access: FrameAccess::Address, ..address };
    };
    // The unscaled form with an offset of 0.
    let instruction = describe_word(word & 0xfcc0_03ff);
    let index = if access.is_vector { FIRST_VECTOR + register } else { register };
    let is_whole = access.log2_size == 3 + u32::from(access.is_vector) && index != SP_OR_ZERO as u8;
    let (frame_access, kind) = match access.is_store {
        true => (FrameAccess::Write, InstructionKind::Spill { from: index }),
        false => (FrameAccess::Read, InstructionKind::Reload { to: index }),
    };
    Instruction {
        frame_offset,
        frame_access,
        kind: if is_whole { kind } else { InstructionKind::Other },
        ..instruction
    }
}

pub fn rename_register(instruction: &Instruction, from: u8, to: u8, renamed: RenamedOperands) -> Option<Instruction> {
    let original = get_word(instruction);
    let (form, mut word) = (find_form(original).filter(|form| !form.is_approximate && instruction.len == 4)?, original);
    for field in form.fields.into_iter().filter(|field| field.get_mask_index(original) == Some(from)) {
        if renamed.includes(field.is_read, field.is_written)? {
            word = word & !(31 << field.shift) | u32::from(to & 31) << field.shift;
        }
    }
    Some(match instruction.frame_access {
        FrameAccess::None => describe_word(word),
        _ => describe_frame_access(word, instruction.frame_offset),
    })
}
