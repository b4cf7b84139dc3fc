//! Bit-level operations: constants and `bitcast`.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{self, Parts, Representation};
use llc_ir::Type;

use super::{Legaliser, Val};

impl Legaliser<'_> {
    /// Emits `value`, sign-extended or truncated, in each lane of the integer type `ty`.
    pub fn emit_typed_int(&mut self, ty: Type, value: i64) -> Val {
        self.emit_bit_pattern(ty, |index| if index == 0 { value as u64 } else { (value >> 63) as u64 })
    }

    /// Emits a constant with the bits in `range` set in each lane.
    pub fn emit_bit_mask(&mut self, ty: Type, range: std::ops::Range<u32>) -> Val {
        let low_mask =
            |end: u32, index: u32| u64::MAX.checked_shl(end.saturating_sub(64 * index)).map_or(u64::MAX, |high| !high);
        self.emit_bit_pattern(ty, |index| low_mask(range.end, index) & !low_mask(range.start, index))
    }

    pub fn emit_sign_mask(&mut self, ty: Type) -> Val {
        let bits = self.get_lane_width(ty);
        self.emit_bit_mask(ty, bits - 1..bits)
    }

    pub fn emit_signed_max(&mut self, ty: Type) -> Val {
        self.emit_bit_mask(ty, 0..self.get_lane_width(ty) - 1)
    }

    /// Emits a constant in which limb `i` of each lane is `limb(i)`, truncated to the lane width.
    pub fn emit_bit_pattern(&mut self, ty: Type, limb: impl Fn(u32) -> u64 + Copy) -> Val {
        let bits = self.get_lane_width(ty);
        let masked = |index: u32| limb(index) & u64::MAX >> (64 * (index + 1)).saturating_sub(bits);
        match self.get_shape(ty) {
            Representation::Scalar(word) => Val::from_part(ty, self.builder.emit_constant(word, masked(0).into())),
            Representation::Simd { chunk, lanes } => {
                self.emit_lane_constants(ty, chunk, &vec![masked(0); lanes as usize])
            }
            Representation::Lanes { element, .. } => {
                let lane = self.emit_bit_pattern(element, limb);
                self.emit_splat(ty, lane)
            }
            _ => {
                let limbs: Parts = (0..bits.div_ceil(64))
                    .map(|index| self.builder.emit_int_constant(types::I64, masked(index) as i64))
                    .collect();
                self.pack_parts(ty, &limbs)
            }
        }
    }

    /// Emits a SIMD constant from the bits of each lane. Unused lanes of a chunk repeat its first lane.
    pub fn emit_lane_constants(&mut self, ty: Type, chunk: clif::Type, lanes: &[u64]) -> Val {
        let (is_mask, lane_bits) = (self.get_lane_width(ty) == 1, chunk.lane_bits());
        let chunks = lanes.chunks(chunk.lane_count() as usize).map(|lanes| {
            let bits = (0..chunk.lane_count()).fold(0, |bits, index| {
                let lane = *lanes.get(index as usize).unwrap_or(&lanes[0]);
                let lane = if is_mask { lane.wrapping_neg() >> (64 - lane_bits) } else { lane };
                bits | u128::from(lane) << (index * lane_bits)
            });
            self.builder.emit_vector_constant(chunk, bits)
        });
        let chunks: Parts = chunks.collect();
        self.pack_parts(ty, &chunks)
    }

    /// Clears all but the low `bits` bits of `word`.
    pub fn emit_zext_in_reg(&mut self, word: clif::Value, bits: u32) -> clif::Value {
        if bits >= self.builder.get_value_type(word).bits() {
            word
        } else {
            self.builder.ins().band_imm_u(word, (u64::MAX >> (64 - bits)) as i64)
        }
    }

    /// Sign-extends the low `bits` bits of `word` to its full width.
    pub fn emit_sext_in_reg(&mut self, word: clif::Value, bits: u32) -> clif::Value {
        match i64::from(self.builder.get_value_type(word).bits() - bits) {
            0 => word,
            _ if bits == 1 => self.builder.ins().ineg(word),
            padding_bit_count => {
                let shifted = self.builder.ins().ishl_imm_u(word, padding_bit_count);
                self.builder.ins().sshr_imm_u(shifted, padding_bit_count)
            }
        }
    }

    /// Bitcasts the scalar `word` to the integer type of the same width.
    pub fn emit_bitcast_to_int(&mut self, word: clif::Value) -> clif::Value {
        let ty = self.builder.get_value_type(word).as_int();
        self.builder.emit_bitcast(ty, word)
    }

    pub fn emit_typed_bitcast(&mut self, value: Val, ty: Type) -> Val {
        match (self.get_shape(value.ty), self.get_shape(ty)) {
            _ if value.ty == ty => value,
            (Representation::Scalar(_), Representation::Scalar(word)) => {
                Val::from_part(ty, self.builder.emit_bitcast(word, value.get_single_part()))
            }
            (Representation::Simd { .. }, Representation::Simd { chunk, .. })
                if self.get_lane_width(value.ty) > 1 && self.get_lane_width(ty) > 1 =>
            {
                self.map_parts(ty, [value], |this, [part]| this.builder.emit_bitcast(chunk, part))
            }
            _ => {
                let limbs = self.split_into_limbs(value);
                self.join_limbs(ty, &limbs)
            }
        }
    }

    /// Splits the scalar or vector `value` into `i64` limbs, zero-extending the last.
    pub fn split_into_limbs(&mut self, value: Val) -> Parts {
        let bits = self.builder.types.get_bit_width(value.ty) as u32;
        let mut packer = LimbPacker::default();
        match self.get_shape(value.ty) {
            Representation::Scalar(_) => {
                let int = self.emit_bitcast_to_int(value.get_single_part());
                packer.push(self, int, bits);
            }
            Representation::Simd { chunk, .. } if self.get_lane_width(value.ty) == 1 => {
                for part in self.get_parts(value) {
                    let (signs, lanes) = (self.builder.ins().vhigh_bits(types::I32, part), chunk.lane_count());
                    let used_bits = lanes.min(bits - packer.bits);
                    let signs = if used_bits < lanes { self.emit_zext_in_reg(signs, used_bits) } else { signs };
                    packer.push(self, signs, used_bits);
                }
            }
            Representation::Simd { .. } => {
                for index in 0..bits.div_ceil(64) {
                    let chunk = self.get_part(value, index as usize / 2);
                    let chunk = self.builder.emit_bitcast(types::I64X2, chunk);
                    let (limb, used_bits) =
                        (self.builder.ins().extractlane(chunk, index as u8 % 2), (bits - packer.bits).min(64));
                    let limb = self.emit_zext_in_reg(limb, used_bits);
                    packer.push(self, limb, used_bits);
                }
            }
            Representation::Lanes { element, .. } => {
                for lane in self.extract_lanes(value) {
                    for (bit_offset, limb) in (0..).step_by(64).zip(self.split_into_limbs(lane)) {
                        packer.push(self, limb, (self.get_lane_width(element) - bit_offset).min(64));
                    }
                }
            }
            _ => return self.get_parts(value),
        }
        packer.limbs
    }

    /// Builds a scalar or vector of type `ty` from the low bits of `limbs`.
    pub fn join_limbs(&mut self, ty: Type, limbs: &[clif::Value]) -> Val {
        self.extract_value_from_limbs(ty, limbs, 0)
    }

    fn extract_value_from_limbs(&mut self, ty: Type, limbs: &[clif::Value], offset: u32) -> Val {
        let bits = self.builder.types.get_bit_width(ty) as u32;
        match (self.get_shape(ty), self.builder.types.as_vector(ty)) {
            (Representation::Scalar(word), _) => {
                let field = self.extract_bit_field(limbs, offset, bits);
                let int = self.builder.emit_resize(repr::get_container_type(bits), field, false);
                let int = self.emit_zext_in_reg(int, bits);
                Val::from_part(ty, self.builder.emit_bitcast(word, int))
            }
            (Representation::Simd { chunk, .. }, Some((element, _))) if element != Type::I1 => {
                let pairs = limbs[..bits.div_ceil(64) as usize].chunks(2);
                let chunks: Parts = pairs.map(|pair| self.build_chunk(types::I64X2, pair)).collect();
                let chunks: Parts = chunks.into_iter().map(|part| self.builder.emit_bitcast(chunk, part)).collect();
                self.pack_parts(ty, &chunks)
            }
            (_, Some((element, lanes))) => {
                let lanes: Vec<_> = (0..lanes)
                    .map(|lane| self.extract_value_from_limbs(element, limbs, lane * self.get_lane_width(element)))
                    .collect();
                self.build_vector(ty, &lanes)
            }
            (_, None) => {
                let fields = (0..bits)
                    .step_by(64)
                    .map(|bit_offset| self.extract_bit_field(limbs, offset + bit_offset, (bits - bit_offset).min(64)));
                let fields = fields.collect();
                self.normalise_limbs(ty, fields)
            }
        }
    }

    /// Extracts `bits` bits at bit `offset` of `limbs` into an `i64`, whose upper bits are undefined.
    pub fn extract_bit_field(&mut self, limbs: &[clif::Value], offset: u32, bits: u32) -> clif::Value {
        let (index, shift) = (offset as usize / 64, i64::from(offset % 64));
        if shift == 0 {
            return limbs[index];
        }
        let low = self.builder.ins().ushr_imm_u(limbs[index], shift);
        if shift + i64::from(bits) <= 64 {
            return low;
        }
        let high = self.builder.ins().ishl_imm_u(limbs[index + 1], 64 - shift);
        self.builder.ins().bor(low, high)
    }
}

/// Packs bit fields into limbs.
#[derive(Default)]
struct LimbPacker {
    limbs: Parts,
    bits: u32,
}

impl LimbPacker {
    /// Appends the low `bits` bits of `field`, whose upper bits must be zero.
    fn push(&mut self, legaliser: &mut Legaliser, field: clif::Value, bits: u32) {
        let (field, shift) = (legaliser.builder.emit_resize(types::I64, field, false), i64::from(self.bits % 64));
        self.bits += bits;
        let Some(last) = self.limbs.last_mut().filter(|_| shift > 0) else { return self.limbs.push(field) };
        let low = legaliser.builder.ins().ishl_imm_u(field, shift);
        *last = legaliser.builder.ins().bor(*last, low);
        if shift + i64::from(bits) > 64 {
            self.limbs.push(legaliser.builder.ins().ushr_imm_u(field, 64 - shift));
        }
    }
}
