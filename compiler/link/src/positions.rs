//! Gives each input its own range of source positions and metadata ids.

use llc_ir::{Diagnostic, MetadataId, Position, Result};

/// The positions and metadata ids of one input. Both are byte offsets in text; a metadata id is a bit offset in bitcode.
#[derive(Clone, Copy)]
pub struct InputRange {
    pub start: u32,
    /// Replaces [`Position::NONE`]. It is past the end of the input, so it identifies the input but no line.
    placeholder: Position,
}

/// Maps the positions in a linked module back to its inputs.
#[derive(Default)]
pub struct PositionMap(Vec<InputRange>);

impl PositionMap {
    pub fn new(inputs: &[&[u8]]) -> Result<Self> {
        if inputs.len() == 1 {
            return Ok(Self(vec![InputRange { start: 0, placeholder: Position::NONE }]));
        }
        let (mut ranges, mut start) = (Vec::new(), 0);
        for input in inputs {
            let size = input.len() as u64 * if llc_reader::is_bitcode(input) { 8 } else { 1 };
            let end = u32::try_from(u64::from(start) + size + 2).map_err(|_| {
                let message = "the inputs are limited to 4 GiB in total, in which each byte of bitcode counts as 8";
                Diagnostic::new_unsupported(Position::NONE, message)
            })?;
            ranges.push(InputRange { start, placeholder: Position(end - 1) });
            start = end;
        }
        Ok(Self(ranges))
    }

    pub fn get_ranges(&self) -> &[InputRange] {
        &self.0
    }

    /// Returns the index of the input that contains `position`, and the position within it, which may be missing.
    pub fn resolve_position(&self, position: Position) -> Option<(usize, Position)> {
        let index = self.0.partition_point(|range| range.placeholder < position);
        let range = self.0.get(index)?;
        Some((index, if position == range.placeholder { Position::NONE } else { Position(position.0 - range.start) }))
    }
}

impl InputRange {
    pub fn relocate_position(self, position: Position) -> Position {
        position.get_offset().map_or(self.placeholder, |_| Position(self.start + position.0))
    }

    pub(crate) fn relocate_metadata(self, id: MetadataId) -> MetadataId {
        MetadataId::from_u32(self.start + id.as_u32())
    }

    pub(crate) fn relocate_diagnostic(self, diagnostic: &mut Diagnostic) {
        diagnostic.position = self.relocate_position(diagnostic.position);
        diagnostic.labels.retain(|label| label.0 != Position::NONE);
        diagnostic.labels.iter_mut().for_each(|label| label.0 = self.relocate_position(label.0));
        diagnostic.additional_errors.iter_mut().for_each(|error| self.relocate_diagnostic(error));
    }

    pub(crate) fn relocate_error(self, mut error: Box<Diagnostic>) -> Box<Diagnostic> {
        self.relocate_diagnostic(&mut error);
        error
    }
}
