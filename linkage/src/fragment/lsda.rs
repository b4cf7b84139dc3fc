//! Encodes a function's language-specific data area (LSDA) in the format of GCC's personality routines.

use gimli::leb128::write::Leb128;
use gimli::{DW_EH_PE_omit, DW_EH_PE_uleb128};
use llc_ir::GlobalId;
use rustc_hash::FxHashMap;

use super::eh_frame::INDIRECT_ENCODING;
use crate::{Clause, ExceptionTable, LandingPad};

#[derive(Debug)]
pub(crate) struct Lsda {
    /// `None` selects the C personality routine, for a function without a personality to which code generation added
    /// cleanups.
    pub personality: Option<GlobalId>,
    /// Requires 4-byte alignment.
    pub bytes: Vec<u8>,
    /// The offset and type info of each type table entry that needs a PC-relative relocation to an indirect pointer.
    pub type_relocations: Vec<(u32, GlobalId)>,
}

impl Lsda {
    pub(super) fn new(personality: Option<GlobalId>, table: &ExceptionTable, code_size: u32) -> Self {
        let mut actions = ActionTable::default();
        let first_actions: Vec<u32> = table.landing_pads.iter().map(|pad| actions.add_action_chain(pad)).collect();
        let call_sites = encode_call_sites(table, &first_actions, code_size);
        let mut tables = vec![DW_EH_PE_uleb128.0];
        write_uleb128(&mut tables, call_sites.len() as u32);
        tables.extend(call_sites);
        tables.extend(actions.records);

        // `LPStart` is omitted, so landing pad offsets are relative to the function start.
        let mut bytes = vec![DW_EH_PE_omit.0];
        let mut type_relocations = Vec::new();
        if table.type_infos.is_empty() && actions.filters.is_empty() {
            bytes.push(DW_EH_PE_omit.0);
            bytes.extend(tables);
            return Self { personality, bytes, type_relocations };
        }
        bytes.push(INDIRECT_ENCODING.0);
        // The offset to the end of the type table is a fixed-width ULEB128, because the padding depends on its width.
        let header_size = bytes.len() + 4;
        tables.resize((header_size + tables.len()).next_multiple_of(4) - header_size, 0);
        let type_table_offset = tables.len() + 4 * table.type_infos.len();
        bytes.extend((0..4).map(|byte_index| {
            (type_table_offset >> (7 * byte_index)) as u8 & 0x7f | if byte_index < 3 { 0x80 } else { 0 }
        }));
        bytes.extend(tables);
        for type_info in table.type_infos.iter().rev() {
            type_relocations.extend(type_info.map(|global| (bytes.len() as u32, global)));
            bytes.extend([0; 4]);
        }
        bytes.extend(actions.filters);
        Self { personality, bytes, type_relocations }
    }
}

/// Encodes the call-site table. It covers all `code_size` bytes, because an exception at an uncovered address
/// terminates the program.
fn encode_call_sites(table: &ExceptionTable, first_actions: &[u32], code_size: u32) -> Vec<u8> {
    let (mut bytes, mut end) = (Vec::new(), 0);
    let mut write_entry = |range: std::ops::Range<u32>, landing_pad: u32, action: u32| {
        if !range.is_empty() {
            for field in [range.start, range.end - range.start, landing_pad, action] {
                write_uleb128(&mut bytes, field);
            }
        }
    };
    for site in &table.call_sites {
        write_entry(end..site.range.start, 0, 0);
        write_entry(site.range.clone(), site.handler, first_actions[site.landing_pad as usize]);
        end = site.range.end;
    }
    write_entry(end..code_size, 0, 0);
    bytes
}

#[derive(Default)]
struct ActionTable {
    records: Vec<u8>,
    /// Maps a selector and the next action to the record offset plus 1.
    record_offsets: FxHashMap<(i64, u32), u32>,
    filters: Vec<u8>,
}

impl ActionTable {
    /// Returns the offset plus 1 of the first action record of `pad`, or 0 if `pad` has only a cleanup.
    fn add_action_chain(&mut self, pad: &LandingPad) -> u32 {
        let last = if pad.cleanup && !pad.clauses.is_empty() { self.intern_record(0, 0) } else { 0 };
        pad.clauses.iter().rev().fold(last, |next, clause| {
            let selector = match clause {
                Clause::Catch(selector) => i64::from(*selector),
                Clause::Filter(allowed) => {
                    let selector = -1 - self.filters.len() as i64;
                    allowed.iter().chain(&[0]).for_each(|&selector| write_uleb128(&mut self.filters, selector));
                    selector
                }
            };
            self.intern_record(selector, next)
        })
    }

    fn intern_record(&mut self, selector: i64, next: u32) -> u32 {
        *self.record_offsets.entry((selector, next)).or_insert_with(|| {
            let action = self.records.len() as u32 + 1;
            self.records.extend(Leb128::signed(selector).bytes());
            let next_displacement = if next == 0 { 0 } else { i64::from(next) - 1 - self.records.len() as i64 };
            self.records.extend(Leb128::signed(next_displacement).bytes());
            action
        })
    }
}

fn write_uleb128(bytes: &mut Vec<u8>, value: u32) {
    bytes.extend(Leb128::unsigned(value.into()).bytes());
}
