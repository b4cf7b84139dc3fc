//! The preprocessor macros of a unit.

use gimli::SectionId;
use llc_ir::metadata::{Field, Kind};
use llc_ir::{MetadataId, Result};

use crate::die_buffer::{DieFixup, truncate_at_nul};
use crate::nodes::NodeFields;
use crate::recorder::Recorder;

/// The maximum nesting depth of included files. Also terminates cycles.
const MAX_INCLUDE_DEPTH: u32 = 256;
/// The header flag that indicates that a `.debug_line` offset follows.
const DEBUG_LINE_OFFSET_FLAG: u8 = 2;

impl Recorder<'_> {
    /// Adds the attribute for a unit's `macros:` field. The entry types used here have the same codes in DWARF 4 and 5.
    pub fn add_macros(&mut self, list: MetadataId) -> Result<()> {
        if self.writer.version >= 5 {
            self.begin_section_attribute(gimli::DW_AT_macros, SectionId::DebugMacro);
            self.write_bytes(&[5, 0, DEBUG_LINE_OFFSET_FLAG]);
            self.add_fixup(DieFixup::LineTable);
        } else {
            self.begin_section_attribute(gimli::DW_AT_macro_info, SectionId::DebugMacinfo);
        }
        self.write_macro_entries(Some(list), 0)?;
        self.write_bytes(&[0]);
        self.add_fixup(DieFixup::RestoreSection);
        Ok(())
    }

    fn write_macro_entries(&mut self, list: Option<MetadataId>, depth: u32) -> Result<()> {
        self.for_each_node(list, |this, _, node| {
            let entry_type = gimli::DwMacro(node.get_integer(Field::Type) as u8);
            this.write_bytes(&[entry_type.0]);
            this.write_uleb(node.get_integer(Field::Line));
            match (node.kind, entry_type) {
                (Kind::Macro, gimli::DW_MACRO_define | gimli::DW_MACRO_undef) => {
                    let [name, value] =
                        [Field::Name, Field::Value].map(|field| truncate_at_nul(node.get_string(field)));
                    this.write_bytes(&[name, if value.is_empty() { b"" } else { b" " }, value, b"\0"].concat());
                }
                (Kind::MacroFile, gimli::DW_MACRO_start_file) if depth < MAX_INCLUDE_DEPTH => {
                    this.add_fixup(DieFixup::File(node.get_node(Field::File).into()));
                    this.write_macro_entries(node.get_node(Field::Nodes), depth + 1)?;
                    this.write_bytes(&[gimli::DW_MACRO_end_file.0]);
                }
                _ => {
                    return Err(node.create_error(format!(
                        "invalid macro entry: node kind {:?}, type {}, include depth {depth}",
                        node.kind, entry_type.0
                    )));
                }
            }
            Ok(())
        })
    }
}
