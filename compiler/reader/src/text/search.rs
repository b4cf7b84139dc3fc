//! SIMD byte searches that process 16 bytes per iteration.

use wide::u8x16;

/// Returns the offset of the first byte at or after `offset` that matches `predicate`.
#[inline]
fn find_first_match(bytes: &[u8], mut offset: usize, predicate: impl Fn(u8x16) -> u8x16) -> Option<usize> {
    let find_in_chunk = |chunk| predicate(u8x16::from_array(chunk)).to_bitmask().trailing_zeros() as usize;
    while let Some(&chunk) = bytes[offset..].first_chunk() {
        match find_in_chunk(chunk) {
            found @ ..16 => return Some(offset + found),
            _ => offset += 16,
        }
    }
    let (rest, mut padded_chunk) = (&bytes[offset..], [0; 16]);
    padded_chunk[..rest.len()].copy_from_slice(rest);
    Some(offset + find_in_chunk(padded_chunk)).filter(|&found| found < bytes.len())
}

#[inline]
fn match_any_byte<const N: usize>(chunk: u8x16, needles: [u8; N]) -> u8x16 {
    needles.iter().fold(u8x16::ZERO, |found, &byte| found | chunk.simd_eq(u8x16::splat(byte)))
}

#[inline]
fn match_byte_range(chunk: u8x16, first: u8, last: u8) -> u8x16 {
    let distance = chunk - u8x16::splat(first);
    distance.min(u8x16::splat(last - first)).simd_eq(distance)
}

#[inline]
pub fn find_any_byte<const N: usize>(bytes: &[u8], offset: usize, needles: [u8; N]) -> Option<usize> {
    find_first_match(bytes, offset, |chunk| match_any_byte(chunk, needles))
}

/// Returns the end offset of the name at `offset`. Optimised for global names, which are often long.
#[inline(never)]
pub fn find_long_name_end(bytes: &[u8], offset: usize) -> usize {
    let match_name_bytes = |chunk: u8x16| {
        match_byte_range(chunk | u8x16::splat(b'a' - b'A'), b'a', b'z')
            | match_byte_range(chunk, b'0', b'9')
            | match_any_byte(chunk, *b"_-$.")
    };
    find_first_match(bytes, offset, |chunk| !match_name_bytes(chunk)).unwrap_or(bytes.len())
}
