//! Lane access by a constant or variable index. An out-of-range index selects an unspecified lane.

use llc_backend::Address;
use llc_backend::clif::{self, InstBuilder};
use llc_backend::repr::{Parts, Representation};
use llc_ir::{IntPredicate, Type};

use super::{Legaliser, Val, calc};

/// A vector spilled to the stack, with a power-of-two `lane_capacity`.
#[derive(Clone, Copy)]
struct SpilledVector {
    ty: Type,
    chunk: clif::Type,
    address: Address,
    lane_capacity: u32,
}

impl Legaliser<'_> {
    pub fn emit_extract_element(&mut self, vector: Val, index: Val) -> Val {
        if let Some(index) = self.get_constant_index(vector, index) {
            return self.extract_lane(vector, index);
        }
        if let Some(spilled) = self.spill_chunks(vector) {
            let lane_address = self.emit_lane_address(spilled, index);
            let word = self.builder.emit_load(spilled.chunk.lane_type(), lane_address);
            return self.convert_word_to_lane(self.builder.types.get_lane_type(vector.ty), word);
        }
        let (index, first) = (self.emit_zext(index, Type::I32), self.extract_lane(vector, 0));
        (1..self.get_lane_count(vector.ty)).fold(first, |selected, lane_index| {
            calc!(
                self,
                emit_select(
                    emit_icmp_imm({ IntPredicate::Eq }, index, { lane_index.into() }),
                    extract_lane(vector, lane_index),
                    selected
                )
            )
        })
    }

    /// `in_place` asserts that `vector` has no other uses.
    pub fn emit_insert_element(&mut self, vector: Val, lane: Val, index: Val, in_place: bool) -> Val {
        if let Some(index) = self.get_constant_index(vector, index) {
            return self.insert_lane(vector, index, lane, in_place);
        }
        if let Some(spilled) = self.spill_chunks(vector) {
            let (lane_address, word) =
                (self.emit_lane_address(spilled, index), self.convert_lane_to_word(spilled.chunk, lane));
            self.builder.emit_store(word, lane_address);
            return self.reload_chunks(spilled);
        }
        let (index, mut lane_index) = (self.emit_zext(index, Type::I32), -1);
        self.map_lanes(vector.ty, [vector], |this, [old]| {
            lane_index += 1;
            calc!(this, emit_select(emit_icmp_imm({ IntPredicate::Eq }, index, lane_index), lane, old))
        })
    }

    /// Packs the lanes of `vector` selected by `mask` into the low lanes, and takes the remaining lanes from
    /// `passthrough`.
    pub fn emit_vector_compress(&mut self, vector: Val, mask: Val, mut passthrough: Val) -> Val {
        let (spilled, mut output_index) = (self.spill_chunks(passthrough), self.emit_zero(Type::I32));
        for index in 0..self.get_lane_count(vector.ty) {
            let (active, lane) = (self.extract_lane(mask, index), self.extract_lane(vector, index));
            if let Some(spilled @ SpilledVector { chunk, .. }) = spilled {
                let lane_address = self.emit_lane_address(spilled, output_index);
                let (new, old) =
                    (self.convert_lane_to_word(chunk, lane), self.builder.emit_load(chunk.lane_type(), lane_address));
                let word = self.builder.ins().select(active.get_single_part(), new, old);
                self.builder.emit_store(word, lane_address);
            } else {
                passthrough = calc!(
                    self,
                    emit_select(active, emit_insert_element(passthrough, lane, output_index, false), passthrough)
                );
            }
            output_index = calc!(self, emit_add(output_index, emit_zext(active, { Type::I32 })));
        }
        spilled.map_or(passthrough, |spilled| self.reload_chunks(spilled))
    }

    fn get_constant_index(&mut self, vector: Val, index: Val) -> Option<u32> {
        Some(self.get_constant_lane(index)?.min(u64::from(self.get_lane_count(vector.ty)) - 1) as u32)
    }

    /// Returns `None` if `vector` does not have a SIMD representation.
    fn spill_chunks(&mut self, vector: Val) -> Option<SpilledVector> {
        let Representation::Simd { chunk, lanes } = self.get_shape(vector.ty) else { return None };
        let lane_capacity = lanes.next_power_of_two();
        let address = self.builder.allocate_scratch((lane_capacity * chunk.lane_type().bytes()).into());
        (0..)
            .step_by(16)
            .zip(self.get_parts(vector))
            .for_each(|(offset, part)| self.builder.emit_store(part, address.add_offset(offset)));
        Some(SpilledVector { ty: vector.ty, chunk, address, lane_capacity })
    }

    fn emit_lane_address(
        &mut self,
        SpilledVector { chunk, address, lane_capacity, .. }: SpilledVector,
        index: Val,
    ) -> Address {
        let index = calc!(
            self,
            emit_and(emit_zext(index, { Type::I64 }), emit_typed_int({ Type::I64 }, { i64::from(lane_capacity) - 1 }))
        );
        let (base, offset) =
            (self.builder.emit_address(address), self.emit_shl_imm(index, chunk.lane_type().bytes().ilog2()));
        self.builder.ins().iadd(base, offset.get_single_part()).into()
    }

    fn reload_chunks(&mut self, SpilledVector { ty, chunk, address, .. }: SpilledVector) -> Val {
        let count = self.get_lane_count(ty).div_ceil(chunk.lane_count());
        let parts: Parts =
            (0..count.into()).map(|index: u64| self.builder.emit_load(chunk, address.add_offset(16 * index))).collect();
        self.pack_parts(ty, &parts)
    }
}
