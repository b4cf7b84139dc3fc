//! Lanes, masks and changes of lane width.

use llc_backend::clif::{self, InstBuilder, InstructionData, Opcode, types};
use llc_backend::repr::{self, Parts, Representation};
use llc_ir::Type;

use super::{Legaliser, Val, calc};

/// How lanes are extended when their width changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    Zero,
    Sign,
    /// Each lane is all zeros or all ones.
    Mask,
}

impl Legaliser<'_> {
    pub fn get_lane_count(&self, ty: Type) -> u32 {
        self.builder.types.as_vector(ty).map_or(1, |(_, lanes)| lanes)
    }

    /// Extracts lane `index` of `vector`. A scalar is treated as a one-lane vector.
    pub fn extract_lane(&mut self, vector: Val, index: u32) -> Val {
        let element = self.builder.types.get_lane_type(vector.ty);
        let Representation::Simd { chunk, .. } = self.get_shape(vector.ty) else {
            return self.slice_parts(
                vector,
                element,
                index as usize * repr::count_parts(self.get_type_mapping(), element),
            );
        };
        let part = self.get_part(vector, (index / chunk.lane_count()) as usize);
        let word = self.builder.ins().extractlane(part, (index % chunk.lane_count()) as u8);
        self.convert_word_to_lane(element, word)
    }

    pub(super) fn convert_word_to_lane(&mut self, element: Type, word: clif::Value) -> Val {
        Val::from_part(
            element,
            if element == Type::I1 {
                calc!(self, emit_zext_in_reg({ self.builder.emit_resize(types::I8, word, false) }, 1))
            } else {
                word
            },
        )
    }

    pub(super) fn convert_lane_to_word(&mut self, chunk: clif::Type, lane: Val) -> clif::Value {
        if lane.ty != Type::I1 {
            return lane.get_single_part();
        }
        let bit = self.builder.emit_resize(chunk.lane_type(), lane.get_single_part(), false);
        self.builder.ins().ineg(bit)
    }

    pub fn extract_lanes(&mut self, vector: Val) -> Vec<Val> {
        (0..self.get_lane_count(vector.ty)).map(|index| self.extract_lane(vector, index)).collect()
    }

    pub(super) fn insert_lane(&mut self, vector: Val, index: u32, lane: Val, in_place: bool) -> Val {
        let Representation::Simd { chunk, .. } = self.get_shape(vector.ty) else {
            return self.replace_parts(
                vector,
                index as usize * repr::count_parts(self.get_type_mapping(), lane.ty),
                lane,
                in_place,
            );
        };
        let chunk_index = (index / chunk.lane_count()) as usize;
        let (part, word) = (self.get_part(vector, chunk_index), self.convert_lane_to_word(chunk, lane));
        let part = self.builder.ins().insertlane(part, word, (index % chunk.lane_count()) as u8);
        self.replace_parts(vector, chunk_index, Val::from_part(vector.ty, part), in_place)
    }

    pub fn build_chunk(&mut self, chunk: clif::Type, words: &[clif::Value]) -> clif::Value {
        let first = if chunk.lane_bits() >= 32 {
            self.builder.ins().scalar_to_vector(chunk, words[0])
        } else {
            self.builder.ins().splat(chunk, words[0])
        };
        (1..)
            .zip(&words[1..])
            .fold(first, |part, (index, &word)| self.builder.ins().insertlane(part, word, index as u8))
    }

    pub fn build_vector(&mut self, ty: Type, lanes: &[Val]) -> Val {
        let parts: Parts = if let Representation::Simd { chunk, .. } = self.get_shape(ty) {
            let words: Vec<_> = lanes.iter().map(|&lane| self.convert_lane_to_word(chunk, lane)).collect();
            words.chunks(chunk.lane_count() as usize).map(|words| self.build_chunk(chunk, words)).collect()
        } else {
            lanes.iter().flat_map(|&lane| self.get_parts(lane)).collect()
        };
        self.pack_parts(ty, &parts)
    }

    /// Broadcasts `lane` to every lane of `ty`. Returns `lane` if `ty` is scalar.
    pub fn emit_splat(&mut self, ty: Type, lane: Val) -> Val {
        let Representation::Simd { chunk, .. } = self.get_shape(ty) else {
            return self.build_vector(ty, &vec![lane; self.get_lane_count(ty) as usize]);
        };
        let word = self.convert_lane_to_word(chunk, lane);
        let part = self.builder.ins().splat(chunk, word);
        self.build_parts(ty, |_, _| part)
    }

    /// Applies `combine` to the corresponding lanes of `operands`. Scalar operands are broadcast.
    pub fn map_lanes<const N: usize>(
        &mut self,
        ty: Type,
        operands: [Val; N],
        mut combine: impl FnMut(&mut Self, [Val; N]) -> Val,
    ) -> Val {
        let lanes = (0..self.get_lane_count(ty)).map(|index| {
            let lanes = operands
                .map(|operand| if operand.ty.is_scalar() { operand } else { self.extract_lane(operand, index) });
            combine(self, lanes)
        });
        let lanes: Vec<_> = lanes.collect();
        self.build_vector(ty, &lanes)
    }

    /// Returns the lane value of `vector` if it is defined by a `splat` or a uniform constant.
    pub fn find_splat_value(&mut self, vector: Val) -> Option<clif::Value> {
        let first = self.get_part(vector, 0);
        let (definition, lane) =
            (self.builder.get_defining_inst(first)?, self.builder.get_value_type(first).lane_type());
        if self.get_parts(vector).iter().any(|&part| self.builder.get_defining_inst(part) != Some(definition)) {
            return None;
        }
        match definition {
            InstructionData::Unary { opcode: Opcode::Splat, arg } => Some(arg),
            InstructionData::UnaryConst { constant_handle, .. } => {
                let bytes = self.builder.func.dfg.constants.get(constant_handle).as_slice();
                let bits = u128::from_le_bytes(bytes.try_into().ok()?);
                (bits.rotate_right(lane.bits()) == bits).then(|| self.builder.emit_constant(lane, bits))
            }
            _ => None,
        }
    }

    /// Returns the value of an integer constant or constant splat; for a wide integer, its lowest limb.
    pub fn get_constant_lane(&mut self, value: Val) -> Option<u64> {
        let word = if value.ty.is_scalar() { self.get_part(value, 0) } else { self.find_splat_value(value)? };
        self.builder.get_int_constant(word)
    }

    /// Builds an `i1` vector from `compare`, whose result lanes have the width of the operand lanes.
    pub(super) fn emit_simd_compare(
        &mut self,
        left: Val,
        right: Val,
        compare: impl FnMut(&mut Self, [clif::Value; 2]) -> clif::Value,
    ) -> Val {
        let wide = self.map_parts(left.ty, [left, right], compare);
        self.resize_lanes(wide, self.get_int_type(left.ty, 1), Extension::Mask)
    }

    /// Resizes the lanes of `mask` to the lane width of `chunk`. The result's `ty` no longer describes its parts.
    pub(super) fn resize_mask(&mut self, mask: Val, chunk: clif::Type) -> Val {
        let parts = self.resize_chunks(mask, chunk.lane_bits(), Extension::Mask);
        self.pack_parts(mask.ty, &parts)
    }

    fn resize_lanes(&mut self, value: Val, ty: Type, extension: Extension) -> Val {
        let Representation::Simd { chunk, .. } = self.get_shape(ty) else {
            unreachable!("expected a SIMD type, found `{}`", self.builder.types.display_type(ty))
        };
        let parts = self.resize_chunks(value, chunk.lane_bits(), extension);
        self.pack_parts(ty, &parts)
    }

    pub(super) fn emit_simd_int_cast(&mut self, value: Val, ty: Type, signed: bool) -> Val {
        match (self.get_lane_width(value.ty), self.get_lane_width(ty)) {
            (1, bits) => {
                let extended = self.resize_lanes(value, ty, Extension::Mask);
                if signed { extended } else { self.emit_lshr_imm(extended, bits - 1) }
            }
            (bits, 1) => calc!(self, emit_is_negative(emit_shl_imm(value, { bits - 1 }))),
            _ => self.resize_lanes(value, ty, if signed { Extension::Sign } else { Extension::Zero }),
        }
    }

    /// Doubles or halves the lane width of `value` until it equals `bits`.
    fn resize_chunks(&mut self, value: Val, bits: u32, extension: Extension) -> Parts {
        let (mut parts, lanes) = (self.get_parts(value), self.get_lane_count(value.ty));
        loop {
            let current = self.builder.get_value_type(parts[0]).lane_bits();
            parts = match current.cmp(&bits) {
                std::cmp::Ordering::Equal => return parts,
                std::cmp::Ordering::Less => (0..(2 * current * lanes).div_ceil(128) as usize)
                    .map(|index| match (extension, index % 2) {
                        (Extension::Zero, 0) => self.builder.ins().uwiden_low(parts[index / 2]),
                        (Extension::Zero, _) => self.builder.ins().uwiden_high(parts[index / 2]),
                        (_, 0) => self.builder.ins().swiden_low(parts[index / 2]),
                        _ => self.builder.ins().swiden_high(parts[index / 2]),
                    })
                    .collect(),
                std::cmp::Ordering::Greater => parts
                    .chunks(2)
                    .map(|pair| self.narrow_chunks([pair[0], pair[pair.len() - 1]], bits, extension))
                    .collect(),
            };
        }
    }

    /// Truncates the lanes of both chunks in `pair` to half their width, and concatenates them. Only the low
    /// `final_bits` of each lane of the result matter.
    pub(super) fn narrow_chunks(
        &mut self,
        pair: [clif::Value; 2],
        final_bits: u32,
        extension: Extension,
    ) -> clif::Value {
        let chunk = self.builder.get_value_type(pair[0]);
        let half = chunk.lane_bits() / 2;
        if half == 32 || self.builder.subtarget.has_unzip {
            let size = half as usize / 8;
            let even_lanes = std::array::from_fn(|byte| (byte / size * 2 * size + byte % size) as u8);
            let narrow_lane = chunk.lane_type().half_width().expect("the lanes are wider than a byte");
            return self.emit_byte_shuffle(repr::get_chunk_type(narrow_lane), pair, even_lanes);
        }
        // The instructions saturate, so each lane must first be in the range of the narrow type.
        let fit_lanes = |this: &mut Self, part: clif::Value| match extension {
            Extension::Mask => part,
            _ if this.count_active_bits(part) <= if half == 8 { 8 } else { 15 } => part,
            _ if final_bits == 8 => {
                let low_bytes = u128::MAX / (u128::MAX >> (128 - 2 * half)) * 0xff;
                let mask = this.builder.emit_vector_constant(chunk, low_bytes);
                this.builder.ins().band(part, mask)
            }
            _ => {
                let shifted = this.builder.ins().ishl_imm_u(part, i64::from(half));
                this.builder.ins().sshr_imm_u(shifted, i64::from(half))
            }
        };
        let low = fit_lanes(self, pair[0]);
        let high = if pair[0] == pair[1] { low } else { fit_lanes(self, pair[1]) };
        if half == 8 && extension != Extension::Mask {
            self.builder.ins().unarrow(low, high)
        } else {
            self.builder.ins().snarrow(low, high)
        }
    }
}
