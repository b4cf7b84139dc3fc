//! The bitstream container: blocks, abbreviations and record decoding.

use std::sync::Arc;

use llc_ir::Result;

use super::bit_reader::{BitReader, ScalarEncoding};
use super::record::{Record, check_format, create_malformed_error, get_entry};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREVIATION: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREVIATION: u64 = 4;
/// Literal fields consume no input bits, so this limit bounds the decoding work per input bit.
const MAX_ABBREVIATION_OPERANDS: u64 = 128;

#[derive(Clone, Copy)]
enum TrailingOperand {
    None,
    Array(ScalarEncoding),
    Blob,
    /// An array or blob is not the last operand. Zig defines such an abbreviation but never uses it.
    Invalid,
}

#[derive(Clone)]
pub struct Abbreviation {
    code: ScalarEncoding,
    fields: Arc<[ScalarEncoding]>,
    tail: TrailingOperand,
}

/// The `BLOCKINFO` abbreviations that each block inherits, indexed by block ID.
#[derive(Default)]
pub struct BlockInfo {
    by_kind: Vec<Arc<[Abbreviation]>>,
    /// Byte offset of the `BLOCKINFO` block. Only later blocks inherit its abbreviations.
    start: usize,
}

/// The header and byte range of a block that has not been entered.
#[derive(Clone, Copy)]
pub struct Block {
    pub kind: u64,
    id_width: u8,
    /// Byte offset of the block's contents.
    pub start: usize,
    pub end: usize,
}

/// The abbreviation ID width and abbreviations of a scanned block, which allow random access to its records.
#[derive(Clone, Default)]
pub struct BlockFormat {
    id_width: u8,
    inherited: Arc<[Abbreviation]>,
    local: Vec<Abbreviation>,
}

pub enum StreamEntry {
    Record,
    Block(Block),
    End,
}

/// Sequential reader of one block.
pub struct Cursor<'a> {
    pub bits: BitReader<'a>,
    pub format: BlockFormat,
}

impl BlockInfo {
    pub fn read_block(bytes: &[u8], block: Block) -> Result<Self> {
        const SET_KIND: u64 = 1;
        const MAX_BLOCK_KINDS: usize = 64;
        let mut by_kind = vec![Vec::new(); MAX_BLOCK_KINDS];
        let (mut cursor, mut record, mut kind) =
            (Self::default().enter_block(bytes, block), Record::default(), MAX_BLOCK_KINDS);
        loop {
            let item = cursor.read_entry(&mut record)?;
            let defined = std::mem::take(&mut cursor.format.local);
            if let Some(list) = by_kind.get_mut(kind) {
                list.extend(defined);
            }
            match item {
                StreamEntry::Record if record.code == SET_KIND => kind = record.get_field(0) as usize,
                StreamEntry::Record | StreamEntry::Block(_) => {}
                StreamEntry::End => {
                    return Ok(Self { by_kind: by_kind.into_iter().map(Arc::from).collect(), start: block.start });
                }
            }
        }
    }

    pub fn enter_block<'a>(&self, bytes: &'a [u8], block: Block) -> Cursor<'a> {
        let inherited =
            self.by_kind.get(block.kind as usize).filter(|_| block.start > self.start).cloned().unwrap_or_default();
        let bits = BitReader { bytes: &bytes[..block.end], bit_offset: 8 * block.start };
        Cursor { bits, format: BlockFormat { id_width: block.id_width, inherited, local: Vec::new() } }
    }
}

impl BlockFormat {
    /// Reads the record that starts at `bit_offset`.
    pub fn read_record_at<'a>(&self, bytes: &'a [u8], bit_offset: u32, record: &mut Record<'a>) -> Result<()> {
        let mut bits = BitReader { bytes, bit_offset: bit_offset as usize };
        let id = bits.read_fixed(self.id_width);
        record.bit_offset = bit_offset;
        self.decode_record::<false>(&mut bits, id, record)
    }

    /// Reads only the code of the record that starts at `bit_offset`.
    #[inline]
    pub fn read_code_at(&self, bytes: &[u8], bit_offset: u32) -> Result<u64> {
        let mut bits = BitReader { bytes, bit_offset: bit_offset as usize };
        match bits.read_fixed(self.id_width) {
            UNABBREVIATED => Ok(bits.read_vbr6()),
            id => Ok(bits.read_scalar(self.get_abbreviation(id)?.code)),
        }
    }

    #[inline(always)]
    fn get_abbreviation(&self, id: u64) -> Result<&Abbreviation> {
        let index = id.wrapping_sub(FIRST_ABBREVIATION);
        match self.inherited.get(index as usize) {
            Some(abbreviation) => Ok(abbreviation),
            None => get_entry(&self.local, index - self.inherited.len() as u64, "an abbreviation"),
        }
    }

    /// If `SKIPS_FIELDS` is set, `record.fields` is left empty.
    #[inline(always)]
    fn decode_record<'a, const SKIPS_FIELDS: bool>(
        &self,
        reader: &mut BitReader<'a>,
        id: u64,
        record: &mut Record<'a>,
    ) -> Result<()> {
        // Copy the reader so that its state stays in registers.
        let mut bits = *reader;
        record.fields.clear();
        record.blob = &[];
        let tail = if id == UNABBREVIATED {
            record.code = bits.read_vbr6();
            TrailingOperand::Array(ScalarEncoding::Vbr6)
        } else {
            let abbreviation = self.get_abbreviation(id)?;
            record.code = bits.read_scalar(abbreviation.code);
            for &encoding in &*abbreviation.fields {
                let field = bits.read_scalar(encoding);
                if !SKIPS_FIELDS {
                    record.fields.push(field);
                }
            }
            abbreviation.tail
        };
        match tail {
            TrailingOperand::None => {}
            TrailingOperand::Invalid => {
                return Err(create_malformed_error(
                    "record uses an abbreviation with an invalid array or blob operand",
                ));
            }
            TrailingOperand::Array(encoding) => {
                let length = bits.read_length()?;
                if SKIPS_FIELDS {
                    bits.skip_scalars(encoding, length);
                } else if let ScalarEncoding::Vbr6 = encoding {
                    record.fields.reserve(length);
                    for _ in 0..length {
                        record.fields.push(bits.read_vbr6());
                    }
                } else {
                    record.fields.reserve(length);
                    for _ in 0..length {
                        record.fields.push(bits.read_scalar(encoding));
                    }
                }
            }
            TrailingOperand::Blob => {
                let length = bits.read_length()?;
                bits.align_to_word();
                let blob = bits.bytes.get(bits.bit_offset / 8..bits.bit_offset / 8 + length);
                record.blob = blob.ok_or_else(|| {
                    create_malformed_error(format_args!("blob of {length} bytes extends past the end of its block"))
                })?;
                bits.bit_offset += 8 * length;
                bits.align_to_word();
            }
        }
        reader.bit_offset = bits.bit_offset;
        check_format(bits.bit_offset <= 8 * bits.bytes.len(), "record extends past the end of its block")
    }
}

impl<'a> Cursor<'a> {
    /// Creates a cursor for the top level, positioned after the 4-byte signature.
    pub fn from_top_level(bytes: &'a [u8]) -> Self {
        Self {
            bits: BitReader { bytes, bit_offset: 32 },
            format: BlockFormat { id_width: 2, ..BlockFormat::default() },
        }
    }

    /// Reads the next entry. Sub-blocks are skipped and can be entered later.
    pub fn read_entry(&mut self, record: &mut Record<'a>) -> Result<StreamEntry> {
        self.advance_entry::<false>(record)
    }

    /// Like [`Self::read_entry`], but leaves `record.fields` empty.
    #[inline]
    pub fn skip_entry(&mut self, record: &mut Record<'a>) -> Result<StreamEntry> {
        self.advance_entry::<true>(record)
    }

    /// Decodes the fields of `record`, which [`Self::skip_entry`] returned.
    pub fn decode_fields(&self, record: &mut Record<'a>) -> Result<()> {
        self.format.read_record_at(self.bits.bytes, record.bit_offset, record)
    }

    #[inline(always)]
    fn advance_entry<const SKIPS_FIELDS: bool>(&mut self, record: &mut Record<'a>) -> Result<StreamEntry> {
        loop {
            record.bit_offset = self.bits.bit_offset as u32;
            match self.bits.read_fixed(self.format.id_width) {
                END_BLOCK => {
                    self.bits.align_to_word();
                    return check_format(
                        self.bits.bit_offset == 8 * self.bits.bytes.len(),
                        "`END_BLOCK` offset does not match the declared block length",
                    )
                    .map(|()| StreamEntry::End);
                }
                ENTER_BLOCK => return self.read_block_header().map(StreamEntry::Block),
                DEFINE_ABBREVIATION => self.define_abbreviation()?,
                id => {
                    return self
                        .format
                        .decode_record::<SKIPS_FIELDS>(&mut self.bits, id, record)
                        .map(|()| StreamEntry::Record);
                }
            }
        }
    }

    /// Reads the next record, skipping sub-blocks. Returns `false` at the end of the block.
    #[inline]
    pub fn read_next_record(&mut self, record: &mut Record<'a>) -> Result<bool> {
        loop {
            match self.read_entry(record)? {
                StreamEntry::Record => return Ok(true),
                StreamEntry::Block(_) => {}
                StreamEntry::End => return Ok(false),
            }
        }
    }

    fn read_block_header(&mut self) -> Result<Block> {
        let bits = &mut self.bits;
        let (kind, id_width) = (bits.read_vbr(8), bits.read_vbr(4));
        bits.align_to_word();
        let word_count = bits.read_fixed(32) as usize;
        let (start, end) = (bits.bit_offset / 8, bits.bit_offset / 8 + 4 * word_count);
        check_format(
            end <= bits.bytes.len(),
            format_args!("block {kind} ends at byte {end}, past the end of its container; the file may be truncated"),
        )?;
        check_format(
            (2..=32).contains(&id_width),
            format_args!("block {kind} has abbreviation ID width {id_width}, expected 2 to 32"),
        )?;
        bits.bit_offset = 8 * end;
        Ok(Block { kind, id_width: id_width as u8, start, end })
    }

    fn define_abbreviation(&mut self) -> Result<()> {
        const FIXED: u64 = 1;
        const VBR: u64 = 2;
        const ARRAY: u64 = 3;
        const CHAR6: u64 = 4;
        const BLOB: u64 = 5;
        let create_error = || create_malformed_error("invalid abbreviation definition");
        let bits = &mut self.bits;
        let count = bits.read_vbr(5);
        check_format(
            count <= MAX_ABBREVIATION_OPERANDS,
            format_args!("abbreviation has {count} operands, expected at most {MAX_ABBREVIATION_OPERANDS}"),
        )?;
        let (mut scalars, mut tail, mut is_array) = (Vec::new(), TrailingOperand::None, false);
        for remaining_count in (0..count).rev() {
            let is_literal = bits.read_fixed(1) == 1;
            let scalar = match (!is_literal).then(|| bits.read_fixed(3)) {
                None => ScalarEncoding::Literal(bits.read_vbr(8)),
                Some(encoding @ (FIXED | VBR)) => match (encoding, bits.read_vbr(5)) {
                    (_, 0) => ScalarEncoding::Literal(0),
                    (FIXED, width @ ..=32) => ScalarEncoding::Fixed(width as u8),
                    (VBR, 6) => ScalarEncoding::Vbr6,
                    (VBR, width @ 2..=32) => ScalarEncoding::Vbr(width as u8),
                    _ => return Err(create_error()),
                },
                Some(CHAR6) => ScalarEncoding::Char6,
                Some(encoding @ (ARRAY | BLOB)) => {
                    match (encoding, remaining_count, tail, is_array) {
                        (ARRAY, 1, TrailingOperand::None, _) => is_array = true,
                        (BLOB, 0, TrailingOperand::None, false) => tail = TrailingOperand::Blob,
                        _ => tail = TrailingOperand::Invalid,
                    }
                    continue;
                }
                Some(_) => return Err(create_error()),
            };
            match scalar {
                ScalarEncoding::Literal(_) if is_array => tail = TrailingOperand::Invalid,
                _ if is_array => tail = TrailingOperand::Array(scalar),
                _ => scalars.push(scalar),
            }
        }
        let (&code, fields) = scalars.split_first().ok_or_else(create_error)?;
        self.format.local.push(Abbreviation { code, fields: fields.into(), tail });
        Ok(())
    }
}
