//! Lowers `shufflevector` per 128-bit chunk of the result.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{self, Parts, Representation};
use llc_ir::{Type, UNDEFINED_LANE};
use smallvec::SmallVec;

use super::vector::Extension;
use super::{Legaliser, Val};

/// For each result byte, its index in the concatenation of two source chunks, or `None` if it is undefined.
type ByteShuffleMask = [Option<u8>; 16];
/// A source chunk and a lane index, or `None` for an undefined lane.
type Selection = Option<(clif::Value, u8)>;

impl Legaliser<'_> {
    pub fn emit_shuffle(&mut self, ty: Type, sources: [Val; 2], mask: &[u32]) -> Val {
        let count = self.get_lane_count(sources[0].ty);
        let locate = |index: u32| (index != UNDEFINED_LANE).then(|| ((index / count) as usize, index % count));
        let (Representation::Simd { chunk, .. }, Representation::Simd { .. }) =
            (self.get_shape(ty), self.get_shape(sources[0].ty))
        else {
            let source_lanes = mask.iter().map(|&index| locate(index).unwrap_or_default());
            let lanes: Vec<_> = source_lanes.map(|(source, lane)| self.extract_lane(sources[source], lane)).collect();
            return self.build_vector(ty, &lanes);
        };
        let sources =
            sources.map(|source| if self.get_lane_width(ty) == 1 { self.resize_mask(source, chunk) } else { source });
        let lanes_per_chunk = chunk.lane_count();
        let parts = mask.chunks(lanes_per_chunk as usize).map(|indices| {
            let in_chunk = |(source, lane): (usize, u32)| {
                (self.get_part(sources[source], (lane / lanes_per_chunk) as usize), (lane % lanes_per_chunk) as u8)
            };
            let selections: SmallVec<_, 16> = indices.iter().map(|&index| locate(index).map(in_chunk)).collect();
            self.emit_chunk_shuffle(chunk, &selections)
        });
        let parts: Parts = parts.collect();
        self.pack_parts(ty, &parts)
    }

    /// Extracts the lanes `range` of `vector`.
    pub fn extract_subvector(&mut self, vector: Val, range: std::ops::Range<u32>) -> Val {
        let ty =
            self.builder.types.get_vector_type(self.builder.types.get_lane_type(vector.ty), range.end - range.start);
        self.emit_shuffle(ty, [vector; 2], &range.collect::<Vec<_>>())
    }

    fn emit_chunk_shuffle(&mut self, chunk: clif::Type, selections: &[Selection]) -> clif::Value {
        let Some(&first) = selections.iter().flatten().next() else {
            return self.builder.emit_vector_constant(chunk, 0);
        };
        let second = selections
            .iter()
            .flatten()
            .map(|selection| selection.0)
            .find(|&source| source != first.0)
            .unwrap_or(first.0);
        let size = chunk.lane_type().bytes() as usize;
        let byte_mask: ByteShuffleMask = std::array::from_fn(|byte| {
            let (source, lane) = (*selections.get(byte / size)?)?;
            Some(if source == first.0 { 0 } else { 16 } + lane * size as u8 + (byte % size) as u8)
        });
        if selections.iter().flatten().all(|selection| selection.0 == first.0 || selection.0 == second) {
            if matches_mask(&byte_mask, &std::array::from_fn(|byte| byte as u8)) {
                return first.0;
            }
            if selections.iter().flatten().all(|&selection| selection == first) {
                let word = self.extract_chunk_lane(first);
                return self.builder.ins().splat(chunk, word);
            }
            if let Some((swapped, bytes)) = match_sse2_shuffle(&byte_mask) {
                return self.emit_byte_shuffle(
                    chunk,
                    if swapped { [second, first.0] } else { [first.0, second] },
                    bytes,
                );
            }
            if self.builder.subtarget.has_byte_shuffle {
                return self.emit_byte_shuffle(chunk, [first.0, second], byte_mask.map(Option::unwrap_or_default));
            }
        }
        if chunk.lane_bits() <= 16
            && let Some(shuffled) = self.emit_narrow_lane_shuffle(chunk, selections, &byte_mask, [first.0, second])
        {
            return shuffled;
        }
        (0..).zip(selections).fold(first.0, |part, (lane, &selection)| match selection {
            Some(selection) if selection != (first.0, lane) => {
                let word = self.extract_chunk_lane(selection);
                self.builder.ins().insertlane(part, word, lane)
            }
            _ => part,
        })
    }

    /// Composes a shuffle of 8-bit or 16-bit lanes from simpler ones, since inserting so many lanes is slow. `sources`
    /// are the first two chunks of `selections`.
    fn emit_narrow_lane_shuffle(
        &mut self,
        chunk: clif::Type,
        selections: &[Selection],
        byte_mask: &ByteShuffleMask,
        sources: [clif::Value; 2],
    ) -> Option<clif::Value> {
        let (lane_count, bits) = (chunk.lane_count() as usize, chunk.lane_bits());
        let is_deinterleaving = |parity: &usize| {
            let select = |lane: usize| (sources[2 * lane / lane_count], ((2 * lane + parity) % lane_count) as u8);
            selections.iter().enumerate().all(|(lane, selection)| selection.is_none_or(|it| it == select(lane)))
        };
        if let Some(parity) = (0..2).find(is_deinterleaving) {
            let pairs = sources.map(|source| {
                let pairs = self.builder.emit_bitcast(repr::get_chunk_type(chunk.lane_type().double_width()?), source);
                Some(if parity == 0 { pairs } else { self.builder.ins().ushr_imm_u(pairs, i64::from(bits)) })
            });
            return Some(self.narrow_chunks([pairs[0]?, pairs[1]?], bits, Extension::Zero));
        }
        if sources[0] != sources[1] {
            let is_first = |selection: &Selection| selection.is_some_and(|it| it.0 == sources[0]);
            let [first, others] = [true, false].map(|keeps_first| {
                let kept = selections.iter().map(|selection| selection.filter(|_| is_first(selection) == keeps_first));
                self.emit_chunk_shuffle(chunk, &kept.collect::<SmallVec<_, 16>>())
            });
            let lanes = selections.iter().rev().map(|it| u128::from(is_first(it)) * ((1 << bits) - 1));
            let mask = self.builder.emit_vector_constant(chunk, lanes.fold(0, |mask, lane| mask << bits | lane));
            return Some(self.builder.ins().bitselect(mask, first, others));
        }
        if bits == 16 {
            let steps = split_word_shuffle(byte_mask)?.into_iter().filter(|bytes| !bytes.iter().copied().eq(0..16));
            return Some(steps.fold(sources[0], |part, bytes| self.emit_byte_shuffle(chunk, [part; 2], bytes)));
        }
        let words = [self.builder.ins().uwiden_low(sources[0]), self.builder.ins().uwiden_high(sources[0])];
        let [low, high] = [0, 8].map(|start| {
            let widen = |&selection: &Selection| selection.map(|(_, lane)| (words[usize::from(lane / 8)], lane % 8));
            let half: SmallVec<_, 8> = selections.iter().skip(start).take(8).map(widen).collect();
            self.emit_chunk_shuffle(types::I16X8, &half)
        });
        Some(self.builder.ins().unarrow(low, high))
    }

    /// Forwards the scalar operand if `source` is the `insertelement` of a splat idiom.
    fn extract_chunk_lane(&mut self, (source, lane): (clif::Value, u8)) -> clif::Value {
        match self.builder.get_defining_inst(source) {
            Some(clif::InstructionData::TernaryImm8 { args: [_, word], imm, .. }) if imm == lane => word,
            _ => self.builder.ins().extractlane(source, lane),
        }
    }

    /// Without [`llc_backend::features::Subtarget::shuffles_bytes`], `bytes` must be one of the SSE2 shuffles.
    pub(super) fn emit_byte_shuffle(
        &mut self,
        chunk: clif::Type,
        sources: [clif::Value; 2],
        bytes: [u8; 16],
    ) -> clif::Value {
        let [a, b] = sources.map(|source| self.builder.emit_bitcast(types::I8X16, source));
        let mask = self.builder.func.dfg.immediates.push(bytes.as_slice().into());
        let shuffled = self.builder.ins().shuffle(a, b, mask);
        self.builder.emit_bitcast(chunk, shuffled)
    }
}

fn matches_mask(byte_mask: &ByteShuffleMask, bytes: &[u8; 16]) -> bool {
    byte_mask.iter().zip(bytes).all(|(byte_mask, byte)| byte_mask.is_none_or(|byte_mask| byte_mask == *byte))
}

/// Matches `byte_mask` to a single SSE2 instruction. Returns whether the sources must be swapped, and the complete
/// mask. For any other mask, Cranelift emits a libcall that no library defines.
fn match_sse2_shuffle(byte_mask: &ByteShuffleMask) -> Option<(bool, [u8; 16])> {
    let is_unary = byte_mask.iter().flatten().all(|&byte| byte < 16);
    let commuted = byte_mask.map(|byte| byte.map(|byte| byte ^ 16));
    for (size, half) in [1, 2, 4, 8].into_iter().flat_map(|size| [(size, 0), (size, 8)]) {
        let unpack: [u8; 16] =
            std::array::from_fn(|byte| (byte / size % 2 * 16 + half + byte / size / 2 * size + byte % size) as u8);
        if matches_mask(byte_mask, &unpack) || is_unary && matches_mask(byte_mask, &unpack.map(|byte| byte % 16)) {
            return Some((false, unpack));
        }
        if matches_mask(&commuted, &unpack) {
            return Some((true, unpack));
        }
    }
    // pshufd and shufps take each half from one source. pshuflw and pshufhw permute one half and preserve the other.
    let count_halves = |bytes: &[u8; 16], predicate: fn(usize, &[u8]) -> bool| {
        bytes.chunks(8).enumerate().filter(|&(half, bytes)| predicate(half, bytes)).count()
    };
    let words = widen_shuffle_mask(byte_mask, 4)
        .filter(|bytes| count_halves(bytes, |_, half| half[0] / 16 == half[4] / 16) == 2);
    let half_words = widen_shuffle_mask(byte_mask, 2).filter(|bytes| {
        count_halves(bytes, |half, bytes| bytes.iter().all(|&byte| usize::from(byte) / 8 == half)) == 2
            && count_halves(bytes, |half, bytes| bytes.iter().copied().eq(8 * half as u8..8 * half as u8 + 8)) >= 1
    });
    words.or(half_words).map(|bytes| (false, bytes))
}

/// Expresses a shuffle of the 16-bit lanes of one source as `pshufd`, `pshuflw` and `pshufhw`, if each half of the
/// result reads at most two 32-bit lanes.
fn split_word_shuffle(byte_mask: &ByteShuffleMask) -> Option<[[u8; 16]; 3]> {
    let mut steps = [std::array::from_fn(|byte| byte as u8); 3];
    for half in 0..2 {
        let mut double_words = SmallVec::<u8, 8>::new();
        for (byte, source) in byte_mask.iter().enumerate().skip(8 * half).take(8) {
            let Some(source) = source else { continue };
            double_words.extend((!double_words.contains(&(source / 4))).then_some(source / 4));
            let position = double_words.iter().position(|&it| it == source / 4).filter(|&position| position < 2)?;
            let start = 8 * half + 4 * position;
            (0..4).for_each(|offset| steps[0][start + offset] = source / 4 * 4 + offset as u8);
            steps[1 + half][byte] = start as u8 + source % 4;
        }
    }
    Some(steps)
}

/// Expresses `byte_mask` as a shuffle of aligned elements of `size` bytes. An undefined element keeps its index, in the
/// source that the rest of its half reads.
fn widen_shuffle_mask(byte_mask: &ByteShuffleMask, size: usize) -> Option<[u8; 16]> {
    let bytes = std::array::from_fn(|byte| {
        let source = byte_mask[byte / 8 * 8..][..8].iter().flatten().next().map_or(0, |byte| byte & 16);
        let start = byte_mask[byte / size * size..][..size].iter().flatten().next();
        start.map_or(source + byte as u8, |start| start / size as u8 * size as u8 + (byte % size) as u8)
    });
    matches_mask(byte_mask, &bytes).then_some(bytes)
}
