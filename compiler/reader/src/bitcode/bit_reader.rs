//! Decodes the scalar encodings of the bitstream: fixed-width, VBR and char6.

use llc_ir::Result;

use super::record::check_format;

const CHAR6_ALPHABET: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
/// The top bit of each of nine consecutive VBR6 chunks.
const VBR6_CONTINUATION_BITS: u64 = 0o40_40_40_40_40_40_40_40_40;

/// Reads past the end of `bytes` return zeros, so callers check `bit_offset` only once per record.
#[derive(Clone, Copy)]
pub struct BitReader<'a> {
    pub bytes: &'a [u8],
    pub bit_offset: usize,
}

impl BitReader<'_> {
    /// Returns at least the next 57 bits without advancing.
    #[inline(always)]
    fn peek_bits(&self) -> u64 {
        #[cold]
        fn read_last_bytes(bytes: &[u8], start: usize) -> u64 {
            bytes.iter().skip(start).rfold(0, |word, &byte| word << 8 | u64::from(byte))
        }
        let start = self.bit_offset / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(&word) => u64::from_le_bytes(word),
            None => read_last_bytes(self.bytes, start),
        };
        word >> (self.bit_offset % 8)
    }

    #[inline(always)]
    pub fn read_fixed(&mut self, width: u8) -> u64 {
        let value = self.peek_bits() & ((1 << width) - 1);
        self.bit_offset += usize::from(width);
        value
    }

    #[inline(always)]
    pub fn read_vbr(&mut self, width: u8) -> u64 {
        let continuation_bit = 1 << (width - 1);
        let mut chunk = self.read_fixed(width);
        let (mut value, mut shift) = (chunk & (continuation_bit - 1), 0u32);
        while chunk & continuation_bit != 0 {
            (chunk, shift) = (self.read_fixed(width), shift.saturating_add(u32::from(width) - 1));
            value |= (chunk & (continuation_bit - 1)).unbounded_shl(shift);
        }
        value
    }

    /// Equivalent to `read_vbr(6)`, without a branch for each chunk.
    #[inline(always)]
    pub fn read_vbr6(&mut self) -> u64 {
        let word = self.peek_bits();
        if word & 32 == 0 {
            self.bit_offset += 6;
            return word & 31;
        }
        let last_chunks = !word & VBR6_CONTINUATION_BITS & 0xff_ffff;
        if last_chunks == 0 {
            return self.read_vbr(6);
        }
        self.bit_offset += last_chunks.trailing_zeros() as usize + 1;
        let chunks = word & (last_chunks ^ (last_chunks - 1));
        let pairs = chunks & 0x01_f01f | (chunks & 0x7c_07c0) >> 1;
        pairs & 0x3ff | pairs >> 12 << 10
    }

    #[inline(always)]
    pub fn skip_vbr6(&mut self, mut count: usize) {
        while count > 0 {
            let (mut last_chunks, mut width) = (!self.peek_bits() & VBR6_CONTINUATION_BITS, 54);
            while last_chunks != 0 {
                count -= 1;
                if count == 0 {
                    width = last_chunks.trailing_zeros() + 1;
                    break;
                }
                last_chunks &= last_chunks - 1;
            }
            self.bit_offset += width as usize;
        }
    }

    #[inline(always)]
    pub fn read_scalar(&mut self, encoding: ScalarEncoding) -> u64 {
        match encoding {
            ScalarEncoding::Literal(value) => value,
            ScalarEncoding::Fixed(width) => self.read_fixed(width),
            ScalarEncoding::Vbr6 => self.read_vbr6(),
            ScalarEncoding::Vbr(width) => self.read_vbr(width),
            ScalarEncoding::Char6 => CHAR6_ALPHABET[self.read_fixed(6) as usize].into(),
        }
    }

    #[inline(always)]
    pub fn skip_scalars(&mut self, encoding: ScalarEncoding, count: usize) {
        match encoding {
            ScalarEncoding::Literal(_) => {}
            ScalarEncoding::Fixed(width) => self.bit_offset += count * usize::from(width),
            ScalarEncoding::Vbr6 => self.skip_vbr6(count),
            ScalarEncoding::Vbr(width) => (0..count).for_each(|_| _ = self.read_vbr(width)),
            ScalarEncoding::Char6 => self.bit_offset += count * 6,
        }
    }

    pub fn align_to_word(&mut self) {
        self.bit_offset = self.bit_offset.next_multiple_of(32);
    }

    /// Reads an element count and checks that it does not exceed the number of remaining bits.
    #[inline(always)]
    pub fn read_length(&mut self) -> Result<usize> {
        let length = self.read_vbr6();
        check_format(
            length <= (8 * self.bytes.len()).saturating_sub(self.bit_offset) as u64,
            "record length exceeds the remaining size of its block",
        )?;
        Ok(length as usize)
    }
}

#[derive(Clone, Copy)]
pub enum ScalarEncoding {
    Literal(u64),
    Fixed(u8),
    /// The usual width, which has faster methods.
    Vbr6,
    Vbr(u8),
    Char6,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vbr6_methods_match_generic_decoding() {
        // Combining words with `|` gives long runs of continuation bits.
        let get_word = |index: u64| index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let words = (0..200)
            .map(|index| (0..=index % 5).fold(0, |word, shift| word | get_word(index).rotate_left(7 * shift as u32)));
        let bytes = Vec::from_iter(words.flat_map(u64::to_le_bytes));
        for bit_offset in 0..8 * bytes.len() {
            let start = BitReader { bytes: &bytes, bit_offset };
            let [mut expected, mut actual] = [start; 2];
            for count in 1..12 {
                assert_eq!(actual.read_vbr6(), expected.read_vbr(6));
                let mut skipped = start;
                skipped.skip_vbr6(count);
                assert_eq!([actual.bit_offset, skipped.bit_offset], [expected.bit_offset; 2]);
            }
        }
    }
}
