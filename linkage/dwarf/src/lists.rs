//! The range lists and location lists of one function. Offsets are relative to the function's start address.

use std::ops::Range;

use gimli::SectionId;
use llc_ir::GlobalId;
use smallvec::SmallVec;

use crate::die_buffer::DieFixup;
use crate::expression::{CompositeLocation, Expression, Fragment};
use crate::recorder::Recorder;

/// Appends `range` to `ranges`, merging it with the last range if they are adjacent.
pub fn add_range(ranges: &mut Vec<Range<u32>>, range: Range<u32>) {
    match ranges.last_mut() {
        _ if range.is_empty() => {}
        Some(last) if last.end == range.start => last.end = range.end,
        _ => ranges.push(range),
    }
}

/// The location of a variable fragment over one code range.
pub struct LocationSpan {
    pub range: Range<u32>,
    pub fragment: Option<Fragment>,
    pub location: Expression,
}

/// Merges `spans` into a location list with non-overlapping ranges.
pub fn build_location_list(mut spans: SmallVec<LocationSpan, 1>) -> SmallVec<(Range<u32>, Expression), 1> {
    spans.sort_by_key(|span| span.range.start);
    let mut entries = SmallVec::<(Range<u32>, Expression), 1>::new();
    let (mut pending_spans, mut active) = (spans.iter().peekable(), SmallVec::<&LocationSpan, 4>::new());
    let mut offset = 0;
    loop {
        active.retain(|span| span.range.end > offset);
        active.extend(
            std::iter::from_fn(|| pending_spans.next_if(|span| span.range.start <= offset))
                .filter(|span| !span.range.is_empty()),
        );
        let next_start = pending_spans.peek().map(|span| span.range.start);
        let Some(end) = active.iter().map(|span| span.range.end).chain(next_start).min() else { return entries };
        let mut pieces = CompositeLocation::default();
        active.iter().for_each(|span| pieces.add_piece(span.fragment, span.location.clone()));
        match (pieces.into_expression(), entries.last_mut()) {
            (Some(location), Some(last)) if last.0.end == offset && last.1 == location => last.0.end = end,
            (location, _) => entries.extend(location.map(|location| (offset..end, location))),
        }
        offset = end;
    }
}

impl Recorder<'_> {
    /// Adds `DW_AT_low_pc` and `DW_AT_high_pc`, or `DW_AT_ranges`, for `ranges` of `function`.
    pub fn add_code_ranges(&mut self, function: GlobalId, ranges: &[Range<u32>]) {
        if let [single_range] = ranges {
            self.begin_attribute(gimli::DW_AT_low_pc, gimli::DW_FORM_addr);
            self.write_code_address(function, single_range.start);
            self.begin_attribute(gimli::DW_AT_high_pc, gimli::DW_FORM_data4);
            return self.write_bytes(&(single_range.end - single_range.start).to_le_bytes());
        }
        self.begin_section_attribute(gimli::DW_AT_ranges, get_range_section(self.writer.version));
        self.write_base_address(function, gimli::DW_RLE_base_address.0);
        ranges.iter().for_each(|range| self.write_offset_pair(range));
        self.end_list();
    }

    /// Adds `DW_AT_ranges` covering `functions`, given as (ID, size in bytes) pairs.
    pub fn add_function_ranges(&mut self, functions: impl Iterator<Item = (GlobalId, u32)>) {
        self.begin_section_attribute(gimli::DW_AT_ranges, get_range_section(self.writer.version));
        for (function, size) in functions {
            // Consumers recognise the linker's tombstone addresses for discarded code only in these entry kinds.
            if self.writer.version >= 5 {
                self.write_bytes(&[gimli::DW_RLE_start_length.0]);
                self.write_code_address(function, 0);
                self.write_uleb(size.into());
            } else {
                self.write_code_address(function, 0);
                self.write_code_address(function, size);
            }
        }
        self.end_list();
    }

    /// Adds `DW_AT_location` as a location list. If `entries` is empty, the variable is optimised out.
    pub fn add_location_list(&mut self, function: GlobalId, entries: &[(Range<u32>, Expression)]) {
        if entries.is_empty() {
            return;
        }
        let is_dwarf5 = self.writer.version >= 5;
        self.begin_section_attribute(
            gimli::DW_AT_location,
            if is_dwarf5 { SectionId::DebugLocLists } else { SectionId::DebugLoc },
        );
        self.write_base_address(function, gimli::DW_LLE_base_address.0);
        for (range, expression) in entries {
            let Ok(length) = u16::try_from(expression.bytes.len()) else { continue };
            self.write_offset_pair(range);
            if is_dwarf5 {
                self.write_uleb(length.into());
            } else {
                self.write_bytes(&length.to_le_bytes());
            }
            self.write_expression(expression);
        }
        self.end_list();
    }

    fn write_base_address(&mut self, function: GlobalId, dwarf5_entry_kind: u8) {
        if self.writer.version >= 5 {
            self.write_bytes(&[dwarf5_entry_kind]);
        } else {
            self.write_bytes(&u64::MAX.to_le_bytes());
        }
        self.write_code_address(function, 0);
    }

    fn write_offset_pair(&mut self, range: &Range<u32>) {
        const _: () = assert!(gimli::DW_RLE_offset_pair.0 == gimli::DW_LLE_offset_pair.0);
        if self.writer.version >= 5 {
            self.write_bytes(&[gimli::DW_RLE_offset_pair.0]);
            self.write_uleb(range.start.into());
            self.write_uleb(range.end.into());
        } else {
            self.write_bytes(&u64::from(range.start).to_le_bytes());
            self.write_bytes(&u64::from(range.end).to_le_bytes());
        }
    }

    fn end_list(&mut self) {
        self.write_bytes(&[0; 16][..if self.writer.version >= 5 { 1 } else { 16 }]);
        self.add_fixup(DieFixup::RestoreSection);
    }
}

fn get_range_section(version: u16) -> SectionId {
    if version >= 5 { SectionId::DebugRngLists } else { SectionId::DebugRanges }
}
