//! Formats instructions in AT&T syntax for assembly output.

use std::cell::RefCell;

use iced_x86::{Code, Decoder, DecoderOptions, Formatter, GasFormatter, NumberBase, OpKind, Register};
use llc_linkage::{BranchRelaxation, Instruction, REFERENCE_PLACEHOLDER, Reference};
use object::elf::{self, RelocationType};

use crate::canonical_encoding::{is_shortest_encoding, needs_vex3_prefix};

static JUMP_RELAXATION: BranchRelaxation =
    BranchRelaxation { max_short_distance: 128, short_size: 2, long_form_prefix: "{disp32} " };

fn create_formatter() -> GasFormatter {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_number_base(NumberBase::Decimal);
    options.set_signed_immediate_operands(true);
    options.set_gas_show_mnemonic_size_suffix(true);
    options.set_space_after_operand_separator(true);
    options.set_rip_relative_addresses(true);
    options.set_show_branch_size(false);
    options.set_tab_size(8);
    options.set_first_operand_char_index(8);
    formatter
}

pub fn disassemble_code(
    code: &[u8],
    address: u64,
    relocations: &[(u64, RelocationType)],
    visit: &mut dyn FnMut(Instruction),
) {
    thread_local!(static FORMATTER: RefCell<GasFormatter> = RefCell::new(create_formatter()));
    let mut decoder = Decoder::with_ip(64, code, address, DecoderOptions::NONE);
    let (mut instruction, mut text) = (iced_x86::Instruction::new(), String::new());
    let mut relocations = relocations.iter().peekable();
    let mut previous_relocation = None;
    FORMATTER.with_borrow_mut(|formatter| {
        while decoder.can_decode() {
            let start = decoder.position();
            decoder.decode_out(&mut instruction);
            let bytes = &code[start..decoder.position()];
            let end = address + decoder.position() as u64;
            let relocation = std::iter::from_fn(|| relocations.next_if(|relocation| relocation.0 < end)).last();
            text.clear();
            if needs_vex3_prefix(&instruction, bytes) {
                text.push_str("{vex3} ");
            }
            formatter.format(&instruction, &mut text);
            let offsets = decoder.get_constant_offsets(&instruction);
            let field_offset = if instruction.is_ip_rel_memory_operand() {
                offsets.displacement_offset()
            } else {
                offsets.immediate_offset()
            };
            // Linkers expect the relocation of `__tls_get_addr` to follow that of its argument, and clang orders `.reloc`
            // directives separately from operands.
            let follows_tls_argument =
                matches!(previous_relocation, Some(&(_, elf::R_X86_64_TLSGD | elf::R_X86_64_TLSLD)));
            previous_relocation = relocation;
            let reference = match relocation {
                Some(&(field, r_type)) if field == instruction.ip() + field_offset as u64 => {
                    insert_symbol(&instruction, r_type, (end - field) as i64, &mut text)
                }
                Some(_) => None,
                None => insert_address(&instruction, &mut text),
            };
            let is_long_jump = matches!(bytes, [0xe9, ..] | [0x0f, 0x80..=0x8f, ..]);
            visit(Instruction {
                size: bytes.len(),
                text: &text,
                reference,
                is_reproducible: !follows_tls_argument && is_shortest_encoding(&instruction, bytes, &offsets),
                relaxation: is_long_jump.then_some(&JUMP_RELAXATION),
            });
        }
    });
}

fn is_direct_branch(instruction: &iced_x86::Instruction) -> bool {
    instruction.op0_kind() == OpKind::NearBranch64
}

/// Replaces the number that ends at `end` of `text` with the placeholder and `modifier`.
fn replace_number(text: &mut String, end: usize, modifier: &str) {
    let start = text[..end].trim_end_matches(|character: char| character.is_ascii_digit() || character == '-').len();
    text.replace_range(start..end, modifier);
    text.insert_str(start, REFERENCE_PLACEHOLDER);
}

fn insert_address(instruction: &iced_x86::Instruction, text: &mut String) -> Option<Reference> {
    let (end, target) = match instruction.memory_base() {
        Register::RIP => (text.find("(%rip)")?, instruction.ip_rel_memory_address()),
        _ if is_direct_branch(instruction) => (text.len(), instruction.near_branch_target()),
        _ => return None,
    };
    replace_number(text, end, "");
    Some(Reference::Address(target))
}

/// `field_distance` is the number of bytes from the relocated field to the end of the instruction.
fn insert_symbol(
    instruction: &iced_x86::Instruction,
    r_type: RelocationType,
    field_distance: i64,
    text: &mut String,
) -> Option<Reference> {
    let (end, modifier) = match r_type {
        elf::R_X86_64_PLT32 if is_direct_branch(instruction) && field_distance == 4 => (text.len(), ""),
        elf::R_X86_64_PC32 => (text.find("(%rip)")?, ""),
        elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => (text.find("(%rip)")?, "@GOTPCREL"),
        elf::R_X86_64_GOTTPOFF => (text.find("(%rip)")?, "@GOTTPOFF"),
        elf::R_X86_64_TPOFF32 if instruction.code() == Code::Mov_rm64_imm32 => (text.find(',')?, "@TPOFF"),
        _ => return None,
    };
    replace_number(text, end, modifier);
    Some(Reference::Symbol {
        addend_bias: if r_type == elf::R_X86_64_TPOFF32 { 0 } else { field_distance },
        allows_offset: r_type == elf::R_X86_64_PC32,
        global_suffix: if r_type == elf::R_X86_64_PLT32 { "@PLT" } else { "" },
    })
}
