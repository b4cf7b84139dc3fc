//! The AArch64 instruction set of the machine-code stage.

mod effects;
mod forms;
mod frame;
mod peephole;
#[cfg(test)]
mod tests;

pub use effects::describe_word;
use effects::{ADD_IMMEDIATE, MOVE, VECTOR_MOVE, describe_frame_access, get_word, reads_stack_pointer};
use forms::{SP_OR_ZERO, decode_memory_access};
pub use frame::encode_frame_record_pop;
use llc_backend::features::Subtarget;
use llc_backend::machine::*;
use llc_backend::{BranchKind, Code, Encoder, MemoryOperand, Reg};
use llc_linkage::{CodeRelocation, SymbolRef};
use object::elf;

use crate::encode::{Aarch64Encoder, NOP, encode_memory_access};

const FRAME_POINTER: u32 = 29;
/// `cbz`, `cbnz`, `tbz` and `tbnz` have this bit clear; `b.cond` has it set.
const CONDITIONAL_BRANCH_BIT: u32 = 1 << 30;
const TEST_BRANCH_BIT: u32 = 1 << 25;

pub struct Aarch64InstructionSet;

impl InstructionSet for Aarch64InstructionSet {
    const ENCODER: &'static dyn Encoder = &Aarch64Encoder;
    /// x19 to x28, and the low halves of v8 to v15.
    const CALLEE_SAVED: RegisterMask = 0x1ff8_0000 | 0xff00 << FIRST_VECTOR;
    const CALL_CLOBBERED: RegisterMask = 0x3_ffff | FLAGS | !0 << FIRST_VECTOR;
    /// Cranelift's sequences also use x16, x17 and x30 as temporaries.
    const ALLOCATABLE: RegisterMask = !(1 << 18 | 1 << FRAME_POINTER);
    const TEMPORARIES: RegisterMask = 1 << 16 | 1 << 17 | 1 << 30;
    const OPTIONAL_FRAME_POINTER: Option<u8> = None;
    const LOOP_ALIGNMENT: u32 = 4;

    #[inline]
    fn decode_instruction(bytes: &[u8]) -> Decoded {
        let words = bytes.as_chunks().0;
        let mut word = u32::from_le_bytes(words[0]);
        let (mut size, mut offset) = (4, None);
        if let Some((constant, count)) = decode_frame_offset_constant(words) {
            (word, size, offset) = (u32::from_le_bytes(words[count]), 4 * count as u32 + 4, Some(constant));
        }
        let create_other = |reads| Instruction::new(&word.to_le_bytes(), InstructionKind::Other, reads, 0);
        let (instruction, flow) = match word {
            _ if word & 0x1c00_0000 != 0x1400_0000 && word >> 16 != 0 => match reads_stack_pointer(word) {
                true if is_frame_setup(word) => (Instruction::DELETED, ControlFlow::FrameSetup),
                true => (
                    describe_frame_access(word, offset.unwrap_or_else(|| decode_frame_offset(word))),
                    ControlFlow::Next,
                ),
                false => (describe_word(word), ControlFlow::Next),
            },
            // udf
            ..0x1_0000 => (create_other(0), ControlFlow::Trap),
            _ if word >> 26 == 0x05 => {
                (create_other(0), ControlFlow::Branch { condition: None, distance: (word as i32) << 6 >> 4 })
            }
            _ if word >> 26 == 0x25 => {
                (Instruction { kind: InstructionKind::Call, ..create_other(0) }, ControlFlow::Next)
            }
            _ if word >> 24 == 0x54 || word & 0x7c00_0000 == 0x3400_0000 => {
                (create_other(0), decode_conditional_branch(word))
            }
            _ => match word & !0x3e0 {
                0xd65f_0000 => (create_other(0), ControlFlow::Return),
                0xd61f_0000 => (create_other(1 << (word >> 5 & 31)), ControlFlow::IndirectJump),
                0xd63f_0000 => (
                    Instruction { kind: InstructionKind::Call, ..create_other(1 << (word >> 5 & 31)) },
                    ControlFlow::Next,
                ),
                _ => (describe_word(word), ControlFlow::Next),
            },
        };
        Decoded { instruction, size, flow }
    }

    /// The sequence is `mov index32, operand32; cmp index, N; mov offset, N; csel offset, index, offset; adr base, table;
    /// ldrsw offset, [base, offset, uxtw 2]; add base, base, offset; br base`.
    fn rewrite_dispatch(function: &mut MachineFunction, instruction: Instruction, table_offset: Option<u32>) {
        let word = get_word(&instruction);
        let [destination, first, second] = [0, 5, 16].map(|shift| (word >> shift & 31) as u8);
        let replacement = match (word >> 24, table_offset) {
            // cmp, adr and add
            (0x6b | 0x71, _) | (0x10 | 0x8b, None) => return,
            // csel
            (0x9a, _) => Self::create_copy(destination, first),
            (0x2a, None) => Self::create_copy(destination, second),
            // ldrsw
            (0xb8, None) => Self::create_copy(first, second),
            (0x10, Some(offset)) => {
                let register = u32::from(destination);
                let relocation = function.add_constant_relocation(0, elf::R_AARCH64_ADR_PREL_PG_HI21, offset.into());
                function.instructions.push(Instruction { relocation, ..describe_word(0x9000_0000 | register) });
                let relocation = function.add_constant_relocation(0, elf::R_AARCH64_ADD_ABS_LO12_NC, offset.into());
                Instruction { relocation, ..describe_word(ADD_IMMEDIATE | register << 5 | register) }
            }
            _ => instruction,
        };
        function.instructions.push(replacement);
    }

    fn decode_branch_register(instruction: &Instruction) -> Option<Reg> {
        let word = u32::from_le_bytes(instruction.get_bytes().try_into().ok()?);
        matches!(word & !0x3e0, 0xd61f_0000 | 0xd63f_0000).then_some(Reg::Int((word >> 5 & 31) as u8))
    }

    fn create_copy(to: u8, from: u8) -> Instruction {
        let (destination, source) = (u32::from(to & 31), u32::from(from & 31));
        describe_word(source << 16 | destination | if to < FIRST_VECTOR { MOVE } else { VECTOR_MOVE | source << 5 })
    }

    fn create_frame_move(register: u8, is_store: bool) -> Instruction {
        let store = if register < FIRST_VECTOR { 0xf800_0000 } else { 0x3c80_0000 };
        describe_frame_access(store | u32::from(!is_store) << 22 | SP_OR_ZERO << 5 | u32::from(register & 31), 0)
    }

    fn create_frame_address(register: u8, frame_offset: i32) -> Instruction {
        describe_frame_access(ADD_IMMEDIATE | SP_OR_ZERO << 5 | u32::from(register), frame_offset)
    }

    fn is_constant_load(_: &Instruction, relocation: &CodeRelocation) -> bool {
        relocation.target == SymbolRef::Constants || relocation.r_type == elf::R_AARCH64_LD64_GOT_LO12_NC.0
    }

    /// Relaxation turns `adrp` and `ldr` into `movz` and `movk`, which need the same register.
    fn has_fixed_registers(relocation: &CodeRelocation) -> bool {
        let tls_types = elf::R_AARCH64_TLSGD_ADR_PREL21.0..=elf::R_AARCH64_TLSDESC_CALL.0;
        tls_types.contains(&relocation.r_type)
    }

    fn rename_register(instruction: &Instruction, from: u8, to: u8, renamed: RenamedOperands) -> Option<Instruction> {
        effects::rename_register(instruction, from, to, renamed)
    }

    fn encode_frame_access(code: &mut Code, instruction: &Instruction, address: MemoryOperand) {
        let word = get_word(instruction);
        match decode_memory_access(word) {
            Some(access) => encode_memory_access(code, word & !0x3e0, access.log2_size, address),
            None => Aarch64Encoder.encode_load_address(code, Reg::Int(word as u8 & 31), address, 1),
        }
    }

    /// A conditional branch that is out of range becomes the inverse branch over an unconditional one.
    fn get_branch_size(condition: Option<Condition>, distance: i32) -> u32 {
        let range = condition.map(|condition| 1 << (get_displacement_width(condition.encoding) + 1));
        if range.is_none_or(|range| (-range..range).contains(&distance)) { 4 } else { 8 }
    }

    fn encode_branch(code: &mut Code, condition: Option<Condition>, distance: i32, size: u32) {
        match condition {
            None => Aarch64Encoder.encode_relative_branch(code, BranchKind::Jump, distance),
            Some(Condition { encoding, .. }) if size == 4 => {
                code.write_word(encoding | ((distance >> 2) as u32 % (1 << get_displacement_width(encoding))) << 5);
            }
            Some(condition) => {
                Self::encode_branch(code, Some(Self::invert_condition(condition)), 8, 4);
                Self::encode_branch(code, None, distance - 4, 4);
            }
        }
    }

    fn invert_condition(condition: Condition) -> Condition {
        let inverting_bit = if condition.encoding & CONDITIONAL_BRANCH_BIT != 0 { 1 } else { 1 << 24 };
        Condition { encoding: condition.encoding ^ inverting_bit, ..condition }
    }

    fn assign_save_slots(layout: &mut FrameLayout, registers: RegisterMask) {
        frame::assign_save_slots(layout, registers);
    }

    fn encode_prologue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget) {
        frame::encode_prologue(code, layout, subtarget);
    }

    fn encode_epilogue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget) {
        frame::encode_epilogue(code, layout, subtarget);
    }

    #[inline]
    fn fold_definition(window: &mut Window, definition: usize) -> Option<Instruction> {
        peephole::fold_definition(window, definition)
    }
}

fn get_displacement_width(branch: u32) -> u32 {
    if branch & TEST_BRANCH_BIT != 0 { 14 } else { 19 }
}

fn decode_conditional_branch(word: u32) -> ControlFlow {
    let width = get_displacement_width(word);
    let reads = if word & CONDITIONAL_BRANCH_BIT != 0 { FLAGS } else { 1 << (word & 31) & !FLAGS };
    let condition = Some(Condition { encoding: word & !(((1 << width) - 1) << 5), reads });
    ControlFlow::Branch { condition, distance: (word as i32) << (27 - width) >> (32 - width) << 2 }
}

/// Whether `word`, which reads `sp`, changes `sp` or sets the frame pointer.
fn is_frame_setup(word: u32) -> bool {
    let has_writeback = word & 0x3a80_0000 == 0x2880_0000 || word & 0x3b20_0400 == 0x3800_0400;
    has_writeback || word & 0x0a00_0000 != 0x0800_0000 && matches!(word & 31, FRAME_POINTER | SP_OR_ZERO)
}

/// Returns the immediate offset of `word`, a load, a store, an `add` or a `sub`.
fn decode_frame_offset(word: u32) -> i32 {
    if let Some(access) = decode_memory_access(word) {
        return access.offset.expect("a constant precedes a frame access with a register offset");
    }
    let magnitude = ((word >> 10 & 0xfff) << (12 * (word >> 22 & 1))) as i32;
    if word >> 30 & 1 == 0 { magnitude } else { -magnitude }
}

/// Cranelift loads a large frame offset into x16 or x17. If `words` starts with that, returns the offset and the number
/// of instructions before the one that uses it.
fn decode_frame_offset_constant(words: &[[u8; 4]]) -> Option<(i32, usize)> {
    let (mut constant, register) = (0u32, u32::from(words[0][0] & 31));
    if !matches!(register, 16 | 17) {
        return None;
    }
    for (index, word) in words.iter().map(|&word| u32::from_le_bytes(word)).enumerate().take(5) {
        let shift = 16 * (word >> 21 & 3);
        let [immediate, mask] = [word >> 5 & 0xffff, 0xffff].map(|bits| bits.checked_shl(shift).unwrap_or(0));
        constant = match (word & 0x7f80_001f) ^ register {
            0x5280_0000 if index == 0 => immediate,
            0x1280_0000 if index == 0 => !immediate,
            0x7280_0000 if index > 0 => constant & !mask | immediate,
            0x3200_0000 if index == 0 && word >> 5 & 31 == SP_OR_ZERO => decode_logical_immediate(word) as u32,
            _ => {
                let is_extended = word & 0x3b20_0c00 == 0x3820_0800 || word & 0x1fe0_0000 == 0x0b20_0000;
                let uses_constant =
                    index > 0 && is_extended && word >> 16 & 31 == register && reads_stack_pointer(word);
                return uses_constant.then_some((constant as i32, index));
            }
        };
    }
    None
}

fn decode_logical_immediate(word: u32) -> u64 {
    let (rotation, ones) = (word >> 16 & 63, word >> 10 & 63);
    let size = 1 << ((word >> 22 & 1) << 6 | !ones & 63).checked_ilog2().unwrap_or(0);
    let element = u64::MAX >> (63 - ones % size);
    (0..64).step_by(size as usize).fold(0, |bits, shift| bits | element << shift).rotate_right(rotation)
}
