//! The inputs of a compilation.

use std::borrow::Cow;
use std::io::{self, Read};

use llc_ir::{Position, Result};
use llc_link::PositionMap;

/// One file of textual IR or bitcode.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// The path, used in diagnostics and debug information.
    pub name: &'a str,
    /// The contents.
    pub bytes: &'a [u8],
}

/// The inputs, and the mapping from a position in the linked module to one of them.
#[derive(Default)]
pub(crate) struct SourceMap<'a> {
    pub inputs: Vec<Input<'a>>,
    pub positions: PositionMap,
}

impl<'a> SourceMap<'a> {
    pub fn new(inputs: Vec<Input<'a>>) -> Result<Self> {
        let positions = PositionMap::new(&Vec::from_iter(inputs.iter().map(|input| input.bytes)))?;
        Ok(Self { inputs, positions })
    }

    pub fn get_total_size(&self) -> usize {
        self.inputs.iter().map(|input| input.bytes.len()).sum()
    }

    /// Returns the input that contains `position`, or an unnamed empty one, and the position within it.
    pub fn resolve_position(&self, position: Position) -> (Input<'a>, Position) {
        match self.positions.resolve_position(position) {
            Some((index, position)) => (self.inputs[index], position),
            None => (Input { name: "", bytes: &[] }, Position::NONE),
        }
    }
}

impl llc_opt::InputText for SourceMap<'_> {
    fn locate_position(&self, position: Position) -> Option<(&str, &[u8], usize)> {
        let (input, position) = self.resolve_position(position);
        Some((input.name, input.bytes, position.get_offset()?))
    }
}

/// Transcodes `input` to UTF-8 without a byte order mark if it starts with one; otherwise borrows it.
pub(crate) fn decode_input(input: &[u8]) -> io::Result<Cow<'_, [u8]>> {
    if encoding_rs::Encoding::for_bom(input).is_none() {
        return Ok(input.into());
    }
    let mut text = Vec::new();
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
        .read_to_end(&mut text)?;
    Ok(text.into())
}
