//! The x86-64 instruction set of the machine-code stage.

mod effects;
pub mod fields;
mod forms;
mod frame;
mod load_folding;
mod parsed;
mod peephole;
mod shortening;
#[cfg(test)]
mod tests;

use effects::{LEA, MOV_LOAD, MOV_STORE, create_instruction, parse_instruction};
use fields::{Address, Fields, Operand, RBP, RSP};
use llc_backend::features::Subtarget;
use llc_backend::machine::*;
use llc_backend::{Code, Encoder, MemoryOperand, Reg};
use llc_linkage::{CodeRelocation, SymbolRef};
use object::elf;

use crate::encode::X86Encoder;

const SHORT_BRANCH_SIZE: u32 = 2;
const VECTOR_REGISTERS: RegisterMask = 0xffff << FIRST_VECTOR;

pub struct X86InstructionSet;

impl InstructionSet for X86InstructionSet {
    const ENCODER: &'static dyn Encoder = &X86Encoder;
    /// rbx and r12 to r15.
    const CALLEE_SAVED: RegisterMask = 0xf008;
    const CALL_CLOBBERED: RegisterMask = Self::ALLOCATABLE & !Self::CALLEE_SAVED;
    const ALLOCATABLE: RegisterMask = 0xffcf | FLAGS | VECTOR_REGISTERS;
    const TEMPORARIES: RegisterMask = 0;
    const OPTIONAL_FRAME_POINTER: Option<u8> = Some(RBP);
    const LOOP_ALIGNMENT: u32 = 16;

    #[inline]
    fn decode_instruction(bytes: &[u8]) -> Decoded {
        let (fields, offsets) =
            Fields::parse(bytes).unwrap_or_else(|| panic!("unknown opcode in Cranelift's output: {:x?}", &bytes[..15]));
        let (instruction, size) = (effects::describe_instruction(bytes, &fields, &offsets), u32::from(offsets.end));
        let distance = (fields.immediate as i32).wrapping_add_unsigned(size);
        let flow = match fields.opcode {
            0x50 | 0x58 => ControlFlow::FrameSetup,
            0x70..=0x7f | 0x180..=0x18f => {
                let condition = Some(Condition { encoding: u32::from(fields.opcode & 15), reads: FLAGS });
                ControlFlow::Branch { condition, distance }
            }
            0xe9 | 0xeb => ControlFlow::Branch { condition: None, distance },
            0xc3 => ControlFlow::Return,
            0xff if fields.reg & 7 == 4 => ControlFlow::IndirectJump,
            0x10b => {
                return Decoded {
                    instruction: Instruction { reads: 0, writes: 0, ..instruction },
                    size,
                    flow: ControlFlow::Trap,
                };
            }
            _ if instruction.writes & (1 << RSP | 1 << RBP) != 0 => ControlFlow::FrameSetup,
            _ => ControlFlow::Next,
        };
        Decoded { instruction, size, flow }
    }

    #[inline]
    fn shorten_instruction(instruction: &mut Instruction) {
        shortening::shorten_instruction(instruction);
    }

    /// The sequence is `mov size, N; mov index32, operand32; cmp index, size; cmovb size, index; lea base, table;
    /// movsxd offset, [base + 4 * size]; add base, offset; jmp base`.
    fn rewrite_dispatch(function: &mut MachineFunction, instruction: Instruction, table_offset: Option<u32>) {
        let (fields, _) = parse_instruction(&instruction).expect("the instructions of `br_table` are modelled");
        let create_move =
            |reg, rm| create_instruction(&Fields { opcode: MOV_LOAD, is_wide: true, reg, rm, ..Fields::default() });
        let replacement = match (fields.opcode, table_offset) {
            (0x39 | 0x3b, _) | (LEA | 0x01 | 0x03, None) => return,
            // The upper half of the index is already zero.
            (0x142, _) => create_move(fields.reg, fields.rm),
            (MOV_LOAD | MOV_STORE, None) if matches!(fields.rm, Operand::Register(_)) => {
                create_instruction(&Fields { is_wide: true, ..fields })
            }
            (0x63, None) if let Operand::Memory(Address { base: Some(base), index: Some(index), .. }) = fields.rm => {
                create_move(base, Operand::Register(index))
            }
            (LEA, Some(offset)) => {
                let relocation = function.add_constant_relocation(3, elf::R_X86_64_PC32, i64::from(offset) - 4);
                Instruction { relocation, ..create_instruction(&Fields { rm: Operand::RipRelative(0), ..fields }) }
            }
            _ => instruction,
        };
        function.instructions.push(replacement);
    }

    fn decode_branch_register(instruction: &Instruction) -> Option<Reg> {
        let (extension, modrm) = match *instruction.get_bytes() {
            [0xff, modrm] => (0, modrm),
            [rex @ 0x40..=0x4f, 0xff, modrm] => ((rex & 1) << 3, modrm),
            _ => return None,
        };
        matches!(modrm & !7, 0xd0 | 0xe0).then_some(Reg::Int(extension | modrm & 7))
    }

    fn create_copy(to: u8, from: u8) -> Instruction {
        let (opcode, is_wide) = if to < FIRST_VECTOR { (MOV_LOAD, true) } else { (0x128, false) };
        create_instruction(&Fields {
            opcode,
            is_wide,
            reg: to & 15,
            rm: Operand::Register(from & 15),
            ..Fields::default()
        })
    }

    fn create_frame_move(register: u8, is_store: bool) -> Instruction {
        let (opcodes, is_wide) =
            if register < FIRST_VECTOR { ([MOV_LOAD, MOV_STORE], true) } else { ([0x110, 0x111], false) };
        let rm = Operand::Memory(Address { base: Some(RSP), ..Address::default() });
        create_instruction(&Fields {
            opcode: opcodes[usize::from(is_store)],
            is_wide,
            reg: register & 15,
            rm,
            ..Fields::default()
        })
    }

    fn create_frame_address(register: u8, displacement: i32) -> Instruction {
        let rm = Operand::Memory(Address { base: Some(RSP), displacement, ..Address::default() });
        create_instruction(&Fields { opcode: LEA, is_wide: true, reg: register, rm, ..Fields::default() })
    }

    fn is_constant_load(instruction: &Instruction, relocation: &CodeRelocation) -> bool {
        (relocation.target == SymbolRef::Constants || relocation.r_type == elf::R_X86_64_REX_GOTPCRELX.0)
            && parse_instruction(instruction)
                .is_some_and(|(fields, _)| matches!(fields.opcode, MOV_LOAD | 0x110 | 0x128 | 0x16e | 0x16f))
    }

    fn rename_register(instruction: &Instruction, from: u8, to: u8, renamed: RenamedOperands) -> Option<Instruction> {
        effects::rename_register(instruction, from, to, renamed)
    }

    /// rsp and rbp need the same prefix bits, so only the operand changes.
    #[inline]
    fn encode_frame_access(code: &mut Code, instruction: &Instruction, address: MemoryOperand) {
        let ([start, end], bytes) = (instruction.operand_range.map(usize::from), instruction.get_bytes());
        let mut operand =
            Address { base: Some(address.base.get_number()), displacement: address.offset, ..Address::default() };
        // The SIB byte alone does not tell r12 from no index.
        if (bytes[start + 1] & 0x38 != 0x20 || instruction.reads >> 12 & 1 != 0)
            && let Some((Fields { rm: Operand::Memory(original), .. }, _)) = Fields::parse(&instruction.bytes)
        {
            (operand.index, operand.log2_scale) = (original.index, original.log2_scale);
        }
        code.write_bytes(&bytes[..start]);
        // EVEX scales a one-byte displacement.
        fields::encode_operand(&mut code.bytes, bytes[start] >> 3, Operand::Memory(operand), bytes[0] != 0x62);
        code.write_bytes(&bytes[end..]);
    }

    #[inline]
    fn get_branch_size(condition: Option<Condition>, distance: i32) -> u32 {
        let is_short = i8::try_from(distance.saturating_sub_unsigned(SHORT_BRANCH_SIZE)).is_ok();
        if is_short { SHORT_BRANCH_SIZE } else { 5 + u32::from(condition.is_some()) }
    }

    fn encode_branch(code: &mut Code, condition: Option<Condition>, distance: i32, size: u32) {
        let displacement = distance - size as i32;
        match (condition.map(|condition| condition.encoding as u8), size) {
            (condition, SHORT_BRANCH_SIZE) => {
                return code.write_bytes(&[condition.map_or(0xeb, |condition| 0x70 | condition), displacement as u8]);
            }
            (Some(condition), _) => code.write_bytes(&[0x0f, 0x80 | condition]),
            (None, _) => code.write_bytes(&[0xe9]),
        }
        code.write_word(displacement as u32);
    }

    fn invert_condition(condition: Condition) -> Condition {
        Condition { encoding: condition.encoding ^ 1, ..condition }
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

    #[inline]
    fn simplify_instruction(window: &mut Window) -> Option<Instruction> {
        peephole::simplify_instruction(window)
    }
}
