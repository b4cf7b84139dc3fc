//! The constraints, register names and operand modifiers of inline assembly.

use llc_backend::asm::{self, AsmInfo, AsmSyntax, ConstraintKind, OperandLocation};
use llc_backend::features::Subtarget;
use llc_backend::{Code, Reg, RegSet, make_register_range};

use crate::apple_syntax;
use crate::encode::MOVZ;
use crate::registers::*;

/// Excludes x16 and x17, which linker veneers and stubs may clobber, x18, the frame pointer and the link register.
const GENERAL_REGISTERS: [Reg; 26] = {
    let mut registers = make_register_range::<26>(x(0));
    let mut index = 0;
    while index < registers.len() {
        // Allocation starts at x8, as in LLVM, since a template may use the argument registers without declaring them.
        registers[index] = x(if index < 16 { index as u8 ^ 8 } else { index as u8 + 3 });
        index += 1;
    }
    registers
};

static ASM_INFO: AsmInfo = AsmInfo {
    general_registers: &GENERAL_REGISTERS,
    vector_registers: &make_register_range::<32>(v(0)),
    callee_saved: RegSet::from_slice(&make_register_range::<12>(x(19))).with_vectors(8, 15),
    comment_prefix: "//",
    raw_code_directive: (".inst", 4),
    entry_marker: "hint #34",
    trap_instruction: "brk #1",
    jump_mnemonic: "b",
    literal_pool_directive: ".ltorg",
    has_intel_dialect: false,
    has_symbol_addressing: false,
};

/// The synonyms of each condition code, indexed by encoding.
const CONDITIONS: [&str; 14] =
    ["eq", "ne", "cs hs", "cc lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

pub struct Aarch64AsmSyntax;

impl AsmSyntax for Aarch64AsmSyntax {
    fn get_asm_info(&self) -> &'static AsmInfo {
        &ASM_INFO
    }

    fn convert_to_gnu_syntax(&self, text: &[u8]) -> Vec<u8> {
        apple_syntax::convert_to_gnu_syntax(&asm::strip_comments(text, ASM_INFO.comment_prefix))
    }

    fn parse_constraint_code(&self, code: &str) -> Option<ConstraintKind> {
        Some(match code {
            "w" => ConstraintKind::Class(ASM_INFO.vector_registers),
            "x" => ConstraintKind::Class(&ASM_INFO.vector_registers[..16]),
            "y" => ConstraintKind::Class(&ASM_INFO.vector_registers[..8]),
            "Uci" => ConstraintKind::Class(&GENERAL_REGISTERS[..4]),
            "Ucj" => ConstraintKind::Class(&GENERAL_REGISTERS[4..8]),
            "Q" => ConstraintKind::Memory,
            "I" => ConstraintKind::Unsigned(|value, _| is_add_immediate(value)),
            "J" => ConstraintKind::Signed(|value, _| is_add_immediate(value.wrapping_neg() as u64)),
            "K" => ConstraintKind::Unsigned(|value, _| is_logical_immediate(value, 32)),
            "L" => ConstraintKind::Unsigned(|value, _| is_logical_immediate(value, 64)),
            "M" => ConstraintKind::Unsigned(|value, _| is_move_immediate(value, 32)),
            "N" => ConstraintKind::Unsigned(|value, _| is_move_immediate(value, 64)),
            "Z" => ConstraintKind::Unsigned(|value, _| value == 0),
            "z" => ConstraintKind::Zero,
            "S" => ConstraintKind::Symbol,
            _ => return asm::parse_flag_output(&CONDITIONS, code),
        })
    }

    fn parse_register(&self, name: &str) -> Option<Reg> {
        let class_and_number = name.split_at_checked(1).and_then(|(class, digits)| Some((class, digits.parse().ok()?)));
        match (name, class_and_number) {
            ("sp" | "wsp", _) => Some(SP),
            ("fp", _) => Some(FP),
            ("lr", _) => Some(LR),
            (_, Some(("x" | "w" | "r", number @ ..31))) => Some(x(number)),
            (_, Some(("b" | "h" | "s" | "d" | "q" | "v" | "z", number @ ..32))) => Some(v(number)),
            _ => None,
        }
    }

    fn get_vector_register_size(&self, _: Reg, subtarget: &Subtarget) -> u64 {
        if subtarget.has_feature("fp-armv8") { 16 } else { 0 }
    }

    fn format_operand(&self, location: &OperandLocation, modifier: Option<char>, _: bool) -> Option<String> {
        Some(match (location, modifier) {
            (OperandLocation::Register { register: SP, .. }, None | Some('x')) => "sp".into(),
            (OperandLocation::Register { register: Reg::Int(number), .. }, None | Some('w' | 'x')) => {
                format!("{}{number}", modifier.unwrap_or('x'))
            }
            (
                OperandLocation::Register { register: Reg::Vector(number), .. },
                None | Some('b' | 'h' | 's' | 'd' | 'q' | 'z'),
            ) => {
                format!("{}{number}", modifier.unwrap_or('v'))
            }
            (OperandLocation::Register { register: Reg::Int(number), .. }, Some('a'))
            | (OperandLocation::Memory { base: Reg::Int(number), .. }, None | Some('a')) => format!("[x{number}]"),
            (OperandLocation::ZeroRegister, None)
            | (OperandLocation::ZeroRegister | OperandLocation::Integer(0), Some('w' | 'x')) => {
                format!("{}zr", modifier.unwrap_or('x'))
            }
            (OperandLocation::Integer(value), Some('n')) => value.wrapping_neg().to_string(),
            (OperandLocation::Integer(value), _) if is_no_op_modifier(modifier) => value.to_string(),
            (OperandLocation::Symbol(symbol), _) if is_no_op_modifier(modifier) => symbol.clone(),
            (OperandLocation::Label(label), None | Some('l' | 'c')) => label.clone(),
            _ => return None,
        })
    }

    fn encode_move_immediate(&self, code: &mut Code, register: Reg, value: u16) {
        code.write_word(MOVZ | u32::from(value) << 5 | u32::from(register.get_number()));
    }

    fn encode_set_condition(&self, code: &mut Code, register: Reg, condition: u8) {
        code.write_word(0x1a9f_07e0 | u32::from(condition ^ 1) << 12 | u32::from(register.get_number())); // cset
    }
}

/// Whether `modifier` has no effect on a constant operand.
fn is_no_op_modifier(modifier: Option<char>) -> bool {
    modifier.is_none_or(|letter| "acwxbhsdq".contains(letter))
}

/// Whether `value` is encodable as an `add` immediate.
fn is_add_immediate(value: u64) -> bool {
    value & !0xfff == 0 || value & !0xff_f000 == 0
}

/// Whether `value` is encodable as an `and` immediate: a repeated element that is a rotated run of ones.
fn is_logical_immediate(value: u64, width: u32) -> bool {
    let value = match width {
        32 if value >> 32 != 0 => return false,
        32 => value << 32 | value,
        _ => value,
    };
    let transition_count = (value ^ value.rotate_left(1)).count_ones();
    transition_count.is_power_of_two() && value == value.rotate_left(128 / transition_count)
}

/// Whether a single `mov` can materialise `value`.
fn is_move_immediate(value: u64, width: u32) -> bool {
    let mask = u64::MAX >> (64 - width);
    let is_single_halfword = |value: u64| (0..width).step_by(16).any(|shift| value & !(0xffff << shift) == 0);
    value <= mask
        && (is_single_halfword(value) || is_single_halfword(!value & mask) || is_logical_immediate(value, width))
}
