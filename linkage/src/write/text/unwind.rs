//! Converts `.eh_frame` to `.cfi` directives.

use gimli::constants::*;
use rustc_hash::FxHashMap;

use super::labels::{DirectiveList, Label};
use super::reader::{TableReader, flatten_contents};
use super::symbols::SymbolNames;
use crate::fragment::eh_frame::{INDIRECT_ENCODING, PCREL_ENCODING};
use crate::model::{Object, Relocation, Section, SectionId, Target};

struct Cie<'a> {
    code_alignment: u64,
    data_alignment: i64,
    augmentation: &'a [u8],
    personality: Option<Relocation>,
    /// The instructions after those that `.cfi_startproc` implies.
    instructions: TableReader<'a>,
}

struct UnwindConverter<'a> {
    object: &'a Object<'a>,
    names: &'a SymbolNames<'a>,
    eh_frame: &'a Section<'a>,
    list: DirectiveList,
    /// The section and offset of the next directive.
    location: (SectionId, u64),
}

/// Returns `None` if `eh_frame` has an entry that directives cannot express, which only user assembly can cause.
pub(super) fn convert_eh_frame(object: &Object, names: &SymbolNames, eh_frame: SectionId) -> Option<DirectiveList> {
    let bytes = flatten_contents(&object.sections[eh_frame])?;
    let mut converter = UnwindConverter {
        object,
        names,
        eh_frame: &object.sections[eh_frame],
        list: Default::default(),
        location: (eh_frame, 0),
    };
    let (mut reader, mut cies, mut ranges) = (TableReader::new(&bytes), FxHashMap::default(), Vec::new());
    while !reader.is_at_end() {
        let (start, mut record) = (reader.offset, reader.read_record()?);
        match record.read_integer(4)? as usize {
            0 => _ = cies.insert(start, converter.parse_cie(record)?),
            distance => ranges.push(converter.convert_fde(cies.get(&(start + 4).checked_sub(distance)?)?, record)?),
        }
    }
    ranges.sort_unstable();
    let has_overlap = ranges.array_windows().any(|[first, second]| first.0 == second.0 && first.2 > second.1);
    (!has_overlap).then_some(converter.list)
}

impl UnwindConverter<'_> {
    fn parse_cie<'a>(&self, mut reader: TableReader<'a>) -> Option<Cie<'a>> {
        let target = self.object.target;
        let (version, augmentation) = (reader.read_byte()?, reader.read_string()?.strip_prefix(b"z")?);
        let (code_alignment, data_alignment) = (reader.read_uleb()?, reader.read_sleb()?);
        let mut is_standard = version == 1 && u16::from(reader.read_byte()?) == target.return_address_register.0;
        let (_augmentation_size, mut personality) = (reader.read_uleb()?, None);
        for letter in augmentation {
            is_standard &= match letter {
                b'P' => reader.read_byte()? == INDIRECT_ENCODING.0,
                b'L' | b'R' => reader.read_byte()? == PCREL_ENCODING.0,
                letter => b"BS".contains(letter),
            };
            if *letter == b'P' {
                personality = Some(reader.read_relocation(self.eh_frame, 4)?);
            }
        }
        is_standard &= reader.read_bytes(target.initial_cfi_instructions.len())? == target.initial_cfi_instructions;
        (is_standard && augmentation.contains(&b'R')).then_some(Cie {
            code_alignment,
            data_alignment,
            augmentation,
            personality,
            instructions: reader,
        })
    }

    /// Returns the section number, start and end of the code.
    fn convert_fde(&mut self, cie: &Cie, mut reader: TableReader) -> Option<(u32, u64, u64)> {
        let (section, start) = self.object.find_code_location(&reader.read_relocation(self.eh_frame, 4)?)?;
        let end = start + reader.read_integer(4).filter(|&size| size > 0)?;
        self.location = (section, start);
        self.add_directive("startproc", &[]);
        for (letter, name) in [(b'B', "b_key_frame"), (b'S', "signal_frame")] {
            if cie.augmentation.contains(&letter) {
                self.add_directive(name, &[]);
            }
        }
        if let Some(personality) = cie.personality {
            self.add_pointer_directive("personality", INDIRECT_ENCODING, personality)?;
        }
        if reader.read_uleb()? != 0 {
            self.add_pointer_directive("lsda", PCREL_ENCODING, reader.read_relocation(self.eh_frame, 4)?)?;
        }
        for mut instructions in [cie.instructions.clone(), reader] {
            while !instructions.is_at_end() {
                self.convert_instruction(cie, &mut instructions)?;
            }
        }
        self.list.add_label(section, end, Label::ProcedureEnd);
        (self.location.1 < end && end <= self.object.sections[section].contents.size).then_some((
            section.as_u32(),
            start,
            end,
        ))
    }

    fn add_directive(&mut self, name: &str, operands: &[i64]) {
        self.list.add_directive(self.location, |text| {
            text.write_str("\t.cfi_").write_str(name);
            for (index, &operand) in operands.iter().enumerate() {
                let is_register = index == 0 && !matches!(name, "def_cfa_offset" | "escape");
                text.write_str(if index == 0 { " " } else { ", " });
                match self.object.target.register_names.get(operand as usize).filter(|_| is_register) {
                    Some(register) => text.write_str(register),
                    None => text.write_decimal(operand),
                };
            }
        });
    }

    /// The operand of these directives must be a label without an offset.
    fn add_pointer_directive(&mut self, name: &str, encoding: DwEhPe, pointer: Relocation) -> Option<()> {
        match pointer.target {
            Target::Section(id) => self.list.add_label(id, pointer.addend as u64, Label::Offset),
            Target::Symbol(_) if pointer.addend == 0 && self.names.has_plain_name(&pointer) => {}
            _ => return None,
        }
        self.list.add_directive(self.location, |text| {
            text.write_str("\t.cfi_").write_str(name).write_str(" ").write_decimal(encoding.0).write_str(", ");
            match pointer.target {
                Target::Section(id) => text.write_offset_label(id, pointer.addend),
                _ => self.names.write_operand(text, &pointer, 0),
            };
        });
        Some(())
    }

    #[expect(non_upper_case_globals, reason = "gimli spells the constants as the DWARF standard does")]
    fn convert_instruction(&mut self, cie: &Cie, reader: &mut TableReader) -> Option<()> {
        let (mut start, byte) = (reader.clone(), reader.read_byte()?);
        let (opcode, low_bits) =
            if byte < 0x40 { (DwCfa(byte), 0) } else { (DwCfa(byte & 0xc0), i64::from(byte & 0x3f)) };
        let read_unsigned = |reader: &mut TableReader| reader.read_uleb().map(u64::cast_signed);
        let scale_offset = |offset: i64| offset.checked_mul(cie.data_alignment);
        let (name, operands): (_, &[i64]) = match opcode {
            DW_CFA_nop => return Some(()),
            DW_CFA_advance_loc | DW_CFA_advance_loc1 | DW_CFA_advance_loc2 | DW_CFA_advance_loc4 => {
                let delta = if byte < 0x40 {
                    reader.read_integer(1 << (byte - DW_CFA_advance_loc1.0))?
                } else {
                    low_bits as u64
                };
                self.location.1 = self.location.1.checked_add(delta.checked_mul(cie.code_alignment)?)?;
                return Some(());
            }
            DW_CFA_offset => ("offset", &[low_bits, scale_offset(read_unsigned(reader)?)?]),
            DW_CFA_offset_extended => ("offset", &[read_unsigned(reader)?, scale_offset(read_unsigned(reader)?)?]),
            DW_CFA_offset_extended_sf => ("offset", &[read_unsigned(reader)?, scale_offset(reader.read_sleb()?)?]),
            DW_CFA_restore => ("restore", &[low_bits]),
            DW_CFA_restore_extended => ("restore", &[read_unsigned(reader)?]),
            DW_CFA_undefined => ("undefined", &[read_unsigned(reader)?]),
            DW_CFA_same_value => ("same_value", &[read_unsigned(reader)?]),
            DW_CFA_register => ("register", &[read_unsigned(reader)?, read_unsigned(reader)?]),
            DW_CFA_remember_state => ("remember_state", &[]),
            DW_CFA_restore_state => ("restore_state", &[]),
            DW_CFA_def_cfa => ("def_cfa", &[read_unsigned(reader)?, read_unsigned(reader)?]),
            DW_CFA_def_cfa_register => ("def_cfa_register", &[read_unsigned(reader)?]),
            DW_CFA_def_cfa_offset => ("def_cfa_offset", &[read_unsigned(reader)?]),
            DW_CFA_AARCH64_negate_ra_state => ("escape", &[byte.into()]),
            // These have no factored offset, so their bytes are valid with the assembler's CIE too.
            DW_CFA_def_cfa_expression | DW_CFA_expression | DW_CFA_val_expression => {
                if opcode != DW_CFA_def_cfa_expression {
                    reader.read_uleb()?;
                }
                let size = reader.read_uleb()?;
                reader.read_bytes(size as usize)?;
                (
                    "escape",
                    &Vec::from_iter(start.read_bytes(reader.offset - start.offset)?.iter().map(|&byte| byte.into())),
                )
            }
            _ => return None,
        };
        self.add_directive(name, operands);
        Some(())
    }
}
