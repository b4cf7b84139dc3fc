//! The constraints, register names and operand modifiers of inline assembly.

use llc_backend::asm::{self, AsmInfo, AsmSyntax, ConstraintKind, OperandLocation};
use llc_backend::features::Subtarget;
use llc_backend::{Code, Reg, RegSet, make_register_range};

use crate::encode::compute_rex_bits;
use crate::registers::*;

static LANGUAGE: AsmInfo = AsmInfo {
    general_registers: &[RAX, RCX, RDX, RSI, RDI, R8, R9, R10, R11, RBX, R14, R15, R12, R13, RBP],
    vector_registers: &make_register_range::<16>(get_xmm(0)),
    callee_saved: RegSet::from_slice(&[RBX, RBP, R12, R13, R14, R15]),
    comment_prefix: "#",
    raw_code_directive: (".byte", 1),
    entry_marker: "endbr64",
    trap_instruction: "ud2",
    jump_mnemonic: "jmp",
    literal_pool_directive: "",
    has_intel_dialect: true,
    has_symbol_addressing: true,
};

/// AVX-512 mask registers are represented as vector registers, with numbers that alias no other register in a `RegSet`.
pub const FIRST_MASK_REGISTER: u8 = 40;
const MASK_REGISTERS: &[Reg] = &make_register_range::<7>(Reg::Vector(FIRST_MASK_REGISTER + 1));

const X87_STACK: &[Reg] = &make_register_range::<7>(Reg::X87(0));

/// The names of the first eight integer registers: 8, 16, 32 and 64 bits, and the high byte.
const LEGACY_REGISTER_NAMES: [&[&str]; 8] = [
    &["al", "ax", "eax", "rax", "ah"],
    &["cl", "cx", "ecx", "rcx", "ch"],
    &["dl", "dx", "edx", "rdx", "dh"],
    &["bl", "bx", "ebx", "rbx", "bh"],
    &["spl", "sp", "esp", "rsp"],
    &["bpl", "bp", "ebp", "rbp"],
    &["sil", "si", "esi", "rsi"],
    &["dil", "di", "edi", "rdi"],
];
const HIGH_BYTE_INDEX: usize = 4;
const REGISTER_SUFFIXES: [&str; 4] = ["b", "w", "d", ""];

/// The names of each condition code, in encoding order.
const CONDITION_NAMES: [&str; 16] = [
    "o", "no", "b c nae", "ae nb nc", "e z", "ne nz", "be na", "a nbe", "s", "ns", "p", "np", "l nge", "ge nl",
    "le ng", "g nle",
];

pub struct X86AsmSyntax;

impl AsmSyntax for X86AsmSyntax {
    fn get_asm_info(&self) -> &'static AsmInfo {
        &LANGUAGE
    }

    fn convert_to_gnu_syntax(&self, text: &[u8]) -> Vec<u8> {
        asm::strip_comments(text, LANGUAGE.comment_prefix)
    }

    fn parse_constraint_code(&self, code: &str) -> Option<ConstraintKind> {
        Some(match code {
            "a" => ConstraintKind::Register(RAX),
            "b" => ConstraintKind::Register(RBX),
            "c" => ConstraintKind::Register(RCX),
            "d" => ConstraintKind::Register(RDX),
            "S" => ConstraintKind::Register(RSI),
            "D" => ConstraintKind::Register(RDI),
            "A" => ConstraintKind::Class(&[RAX, RDX]),
            "q" | "l" | "jr" | "jR" => ConstraintKind::Class(LANGUAGE.general_registers),
            "Q" => ConstraintKind::Class(&[RAX, RCX, RDX, RBX]),
            "R" => ConstraintKind::Class(&[RAX, RCX, RDX, RSI, RDI, RBX, RBP]),
            "x" | "v" | "Yi" | "Yt" | "Y2" => ConstraintKind::Class(LANGUAGE.vector_registers),
            "k" | "Yk" => ConstraintKind::Class(MASK_REGISTERS),
            "Yz" => ConstraintKind::Register(get_xmm(0)),
            "f" => ConstraintKind::Class(X87_STACK),
            "t" => ConstraintKind::Register(Reg::X87(0)),
            "u" => ConstraintKind::Register(Reg::X87(1)),
            "I" => ConstraintKind::Unsigned(|value, _| value < 32),
            "J" => ConstraintKind::Unsigned(|value, _| value < 64),
            "K" => ConstraintKind::Signed(|value, _| i8::try_from(value).is_ok()),
            "L" => ConstraintKind::Unsigned(|value, _| matches!(value, 0xff | 0xffff | 0xffff_ffff)),
            "M" => ConstraintKind::Unsigned(|value, _| value < 4),
            "N" => ConstraintKind::Unsigned(|value, _| value < 256),
            "O" => ConstraintKind::Unsigned(|value, _| value < 128),
            "e" => ConstraintKind::Signed(|value, _| i32::try_from(value).is_ok()),
            "Z" => ConstraintKind::Unsigned(|value, _| u32::try_from(value).is_ok()),
            "Ws" => ConstraintKind::Symbol,
            _ => return asm::parse_flag_output(&CONDITION_NAMES, code),
        })
    }

    fn parse_register(&self, name: &str) -> Option<Reg> {
        let parse_below = |limit, digits: &str| digits.parse().ok().filter(|&number: &u8| number < limit);
        if let Some(number) = LEGACY_REGISTER_NAMES.iter().position(|names| names.contains(&name)) {
            Some(Reg::Int(number as u8))
        } else if let Some(digits) = ["xmm", "ymm", "zmm"].iter().find_map(|prefix| name.strip_prefix(prefix)) {
            parse_below(32, digits).map(Reg::Vector)
        } else if let Some(digits) = name.strip_prefix('k') {
            parse_below(8, digits).map(|number| Reg::Vector(FIRST_MASK_REGISTER + number))
        } else if let Some(rest) = name.strip_prefix("st") {
            if rest.is_empty() { Some(0) } else { parse_below(8, rest.strip_prefix('(')?.strip_suffix(')')?) }
                .map(Reg::X87)
        } else {
            let digits = name.strip_prefix('r')?.trim_end_matches(['b', 'w', 'd']);
            parse_below(16, digits).filter(|&number| number >= 8).map(Reg::Int)
        }
    }

    fn is_low_subregister(&self, name: &str) -> bool {
        LEGACY_REGISTER_NAMES.iter().all(|names| names.get(HIGH_BYTE_INDEX) != Some(&name))
    }

    fn get_vector_register_size(&self, register: Reg, subtarget: &Subtarget) -> u64 {
        let widths: &[_] = match register.get_number() {
            FIRST_MASK_REGISTER.. => &[("avx512f", 8)],
            16.. => &[("avx512f", 64)],
            _ => &[("avx512f", 64), ("avx", 32), ("sse", 16)],
        };
        widths.iter().find(|width| subtarget.has_feature(width.0)).map_or(0, |width| width.1)
    }

    fn format_operand(
        &self,
        location: &OperandLocation,
        modifier: Option<char>,
        is_intel_syntax: bool,
    ) -> Option<String> {
        let register_prefix = if is_intel_syntax { "" } else { "%" };
        // These modifiers select a register's width, and are ignored for other operands.
        let non_width_modifier = modifier.filter(|letter| !"bhwkqxtgV".contains(*letter));
        Some(match (location, non_width_modifier) {
            (&OperandLocation::Register { register, size: bytes }, _) => {
                let name = format_register(register, bytes, modifier)?;
                match non_width_modifier {
                    None if modifier == Some('V') => name,
                    None | Some('c' | 'P' | 'p') => format!("{register_prefix}{name}"),
                    Some('a') => format_memory_operand("", &name, is_intel_syntax),
                    Some('A') => format!("*{register_prefix}{name}"),
                    Some(_) => return None,
                }
            }
            (&OperandLocation::Memory { base, address_space }, None | Some('a' | 'P' | 'H')) => {
                let segment = match address_space {
                    256 => format!("{register_prefix}gs:"),
                    257 => format!("{register_prefix}fs:"),
                    _ => String::new(),
                };
                segment
                    + &format_memory_operand(
                        if non_width_modifier == Some('H') { "8" } else { "" },
                        &format_register(base, 8, None)?,
                        is_intel_syntax,
                    )
            }
            (OperandLocation::SymbolMemory(symbol), None | Some('a'))
            | (OperandLocation::Symbol(symbol), Some('a')) => format_memory_operand(symbol, "rip", is_intel_syntax),
            (OperandLocation::SymbolMemory(symbol), Some('H')) => {
                format_memory_operand(&format!("{symbol}+8"), "rip", is_intel_syntax)
            }
            (OperandLocation::Integer(value), None) if !is_intel_syntax => format!("${value}"),
            (OperandLocation::Integer(value), None | Some('a' | 'c' | 'P' | 'p')) => value.to_string(),
            (OperandLocation::Integer(value), Some('n')) => value.wrapping_neg().to_string(),
            (OperandLocation::Symbol(symbol), None) => {
                format!("{}{symbol}", if is_intel_syntax { "offset " } else { "$" })
            }
            (OperandLocation::Symbol(symbol), Some('n')) => format!("-({symbol})"),
            (OperandLocation::Symbol(symbol) | OperandLocation::SymbolMemory(symbol), Some('c' | 'P' | 'p'))
            | (OperandLocation::Label(symbol), None | Some('l' | 'c' | 'P' | 'p')) => symbol.clone(),
            _ => return None,
        })
    }

    fn encode_move_immediate(&self, code: &mut Code, register: Reg, number: u16) {
        code.write_bytes(&[0x40 | compute_rex_bits(0, register.get_number()), 0xb8 | register.get_number() & 7]);
        code.write_word(number.into());
    }

    fn encode_set_condition(&self, code: &mut Code, register: Reg, condition: u8) {
        code.write_bytes(&[
            0x40 | compute_rex_bits(0, register.get_number()),
            0x0f,
            0x90 | condition,
            0xc0 | register.get_number() & 7,
        ]);
    }

    /// `vzeroupper` avoids the penalty that SSE code incurs while the upper bits of vector registers are dirty.
    fn encode_cleanup(&self, x87_pop_count: usize, has_wide_vectors: bool) -> Code {
        const FSTP_ST0: [u8; 2] = [0xdd, 0xd8];
        let vzeroupper = if has_wide_vectors { &[0xc5, 0xf8, 0x77][..] } else { &[] };
        Code::from(&[&FSTP_ST0.repeat(x87_pop_count), vzeroupper].concat()[..])
    }
}

fn format_register(register: Reg, byte_size: u64, modifier: Option<char>) -> Option<String> {
    match register {
        Reg::Int(number) => {
            let width = match modifier {
                Some('x' | 't' | 'g') => return None,
                Some(letter @ ('b' | 'w' | 'k' | 'q' | 'h')) => "bwkqh".find(letter)?,
                Some('V') => 3,
                _ => byte_size.min(8).next_power_of_two().ilog2() as usize,
            };
            match LEGACY_REGISTER_NAMES.get(usize::from(number)) {
                Some(names) => names.get(width).map(|&name| name.into()),
                None => Some(format!("r{number}{}", REGISTER_SUFFIXES.get(width)?)),
            }
        }
        Reg::Vector(number @ FIRST_MASK_REGISTER..) => {
            (byte_size <= 8).then(|| format!("k{}", number - FIRST_MASK_REGISTER))
        }
        Reg::Vector(number) => match (modifier, byte_size) {
            (Some('b' | 'h' | 'w' | 'k' | 'q'), _) => None,
            (Some('x'), _) => Some(format!("xmm{number}")),
            (Some('g'), _) | (None, 33..) => Some(format!("zmm{number}")),
            (Some('t'), _) | (None, 17..) => Some(format!("ymm{number}")),
            _ => Some(format!("xmm{number}")),
        },
        Reg::X87(0) => Some("st".into()),
        Reg::X87(number) => Some(format!("st({number})")),
    }
}

fn format_memory_operand(displacement: &str, base: &str, is_intel_syntax: bool) -> String {
    match (is_intel_syntax, displacement) {
        (false, _) => format!("{displacement}(%{base})"),
        (true, "") => format!("[{base}]"),
        (true, _) => format!("[{base} + {displacement}]"),
    }
}
