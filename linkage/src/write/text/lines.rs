//! Converts `.debug_line` to `.file` and `.loc` directives.

use gimli::constants::*;

use super::buffer::TextBuffer;
use super::labels::DirectiveList;
use super::reader::{TableReader, flatten_contents};
use crate::model::{Object, Section, SectionId};

/// The parameters of the special opcodes.
struct OpcodeEncoding {
    line_base: i8,
    line_range: u8,
    opcode_base: u8,
}

/// Appends the `.file` directives to `preamble`, and returns the `.loc` directives. Returns `None` if the section has
/// several units, because an assembler writes only one table, or if it uses a feature that llc-rs does not emit.
pub(super) fn convert_line_table(object: &Object, id: SectionId, preamble: &mut TextBuffer) -> Option<DirectiveList> {
    let bytes = flatten_contents(&object.sections[id])?;
    let mut section_reader = TableReader::new(&bytes);
    let mut unit = section_reader.read_record().filter(|_| section_reader.is_at_end())?;
    let version = unit.read_integer(2)?;
    unit.read_bytes(if version >= 5 { 2 } else { 0 })?;
    let mut header = unit.read_record()?;
    // The instruction length, operation count and `default_is_stmt` must be 1.
    let &[1, 1, 1, line_base, line_range @ 1..=255, opcode_base @ 1..=255] = header.read_bytes(6)? else { return None };
    header.read_bytes(usize::from(opcode_base) - 1)?;
    let mut files = TextBuffer::default();
    if version >= 5 { convert_dwarf5_files(header, &mut files) } else { convert_dwarf4_files(header, &mut files) }?;
    let encoding = OpcodeEncoding { line_base: line_base.cast_signed(), line_range, opcode_base };
    // Assemblers write no table if there is no `.loc`.
    let list = convert_program(object, &object.sections[id], unit, &encoding).filter(|list| !list.is_empty())?;
    preamble.write_bytes(files.as_bytes());
    Some(list)
}

fn convert_dwarf4_files(mut header: TableReader, text: &mut TextBuffer) -> Option<()> {
    let read_name = |header: &mut TableReader| header.read_string().filter(|name| !name.is_empty()).map(<[u8]>::to_vec);
    let directories = Vec::from_iter(std::iter::from_fn(|| read_name(&mut header)));
    for number in 1u32.. {
        let Some(mut path) = read_name(&mut header) else { break };
        let (directory_index, _time, _size) = (header.read_uleb()? as usize, header.read_uleb()?, header.read_uleb()?);
        if directory_index > 0 && !path.starts_with(b"/") {
            path = [&**directories.get(directory_index - 1)?, &path].join(&b'/');
        }
        text.write_str("\t.file\t").write_decimal(number).write_str(" ").write_string_literal(&path).write_str("\n");
    }
    Some(())
}

fn convert_dwarf5_files(mut header: TableReader, text: &mut TextBuffer) -> Option<()> {
    let formats =
        [(DW_LNCT_path, DW_FORM_string), (DW_LNCT_directory_index, DW_FORM_udata), (DW_LNCT_MD5, DW_FORM_data16)]
            .map(|(content, form)| [content.0 as u8, form.0 as u8]);
    let read_format_count = |header: &mut TableReader| {
        let count = usize::from(header.read_byte()?);
        (header.read_bytes(2 * count)? == formats.get(..count)?.as_flattened()).then_some(count)
    };
    read_format_count(&mut header).filter(|&count| count == 1)?;
    let directories: Vec<_> = (0..header.read_uleb()?).map(|_| header.read_string()).collect::<Option<_>>()?;
    let has_md5 = read_format_count(&mut header).filter(|&count| count >= 2)? == 3;
    for number in 0..header.read_uleb()? {
        let (name, directory) = (header.read_string()?, directories.get(header.read_uleb()? as usize)?);
        text.write_str("\t.file\t").write_decimal(number).write_str(" ").write_string_literal(directory);
        // clang discards a later file that has the name of file 0, and no row refers to file 0.
        let prefix: &[u8] = if number > 0 {
            b""
        } else if name.starts_with(b"/") {
            b"/."
        } else {
            b"./"
        };
        text.write_str(" ").write_string_literal(&[prefix, name].concat());
        if has_md5 {
            text.write_str(" md5 0x");
            header.read_bytes(16)?.iter().for_each(|&byte| _ = text.write_hex(byte.into(), 2));
        }
        text.write_str("\n");
    }
    Some(())
}

#[expect(non_upper_case_globals, reason = "gimli spells the constants as the DWARF standard does")]
fn convert_program(
    object: &Object,
    section: &Section,
    mut reader: TableReader,
    encoding: &OpcodeEncoding,
) -> Option<DirectiveList> {
    let mut list = DirectiveList::default();
    let split_opcode = |opcode: u8| {
        let adjusted = opcode - encoding.opcode_base;
        (
            u64::from(adjusted / encoding.line_range),
            i64::from(encoding.line_base) + i64::from(adjusted % encoding.line_range),
        )
    };
    while !reader.is_at_end() {
        reader.read_bytes(3).filter(|&bytes| bytes == [0, 9, DW_LNE_set_address.0])?;
        let (code_section, mut address) = object.find_code_location(&reader.read_relocation(section, 8)?)?;
        let (mut file, mut line, mut column, mut is_statement, mut ends_prologue) = (1, 1i64, 0, true, false);
        // `is_stmt` persists in the assembler, whose state at the start of a sequence depends on the output order.
        let mut printed_is_statement = None;
        loop {
            match DwLns(reader.read_byte()?) {
                DwLns(0) => {
                    break reader.read_bytes(2).filter(|&bytes| bytes == [1, DW_LNE_end_sequence.0]).map(drop)?;
                }
                DwLns(opcode) if opcode >= encoding.opcode_base => {
                    let (address_delta, line_delta) = split_opcode(opcode);
                    (address, line) = (address.checked_add(address_delta)?, line.checked_add(line_delta)?);
                    // Assemblers reject a line or column that exceeds their integer types.
                    let operands = [
                        file,
                        i32::try_from(line).ok().filter(|&line| line >= 0)? as u64,
                        u16::try_from(column).ok()?.into(),
                    ];
                    list.add_directive((code_section, address), |text| {
                        text.write_str("\t.loc");
                        operands.into_iter().for_each(|operand| _ = text.write_str(" ").write_decimal(operand));
                        text.write_str(if std::mem::take(&mut ends_prologue) { " prologue_end" } else { "" });
                        if printed_is_statement.replace(is_statement) != Some(is_statement) {
                            text.write_str(if is_statement { " is_stmt 1" } else { " is_stmt 0" });
                        }
                    });
                }
                DW_LNS_advance_pc => address = address.checked_add(reader.read_uleb()?)?,
                DW_LNS_const_add_pc => address = address.checked_add(split_opcode(255).0)?,
                DW_LNS_advance_line => line = line.checked_add(reader.read_sleb()?)?,
                DW_LNS_set_file => file = reader.read_uleb()?,
                DW_LNS_set_column => column = reader.read_uleb()?,
                DW_LNS_negate_stmt => is_statement = !is_statement,
                DW_LNS_set_prologue_end => ends_prologue = true,
                _ => return None,
            }
        }
    }
    Some(list)
}
