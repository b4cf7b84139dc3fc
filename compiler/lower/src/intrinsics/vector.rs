//! Reductions, masked memory accesses and other cross-lane intrinsics.

use llc_backend::Address;
use llc_backend::repr::Representation;
use llc_ir::{BinaryOp, IntPredicate::*, Intrinsic, NodeFlags, Type};

use crate::legalise::{Legaliser, Val, calc};

impl Legaliser<'_> {
    pub(super) fn emit_vector_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val], ty: Type) -> Option<Val> {
        use Intrinsic::*;
        Some(match (intrinsic, arguments) {
            (ReduceFAdd | ReduceFMul, &[start, vector]) if self.math_flags.contains(NodeFlags::REASSOCIATE) => {
                calc!(self, emit_reduction_step(intrinsic, start, emit_reduction(intrinsic, vector)))
            }
            (ReduceFAdd | ReduceFMul, &[start, vector]) => self
                .extract_lanes(vector)
                .into_iter()
                .fold(start, |total, lane| self.emit_reduction_step(intrinsic, total, lane)),
            (_, &[vector]) if intrinsic.name().starts_with("vector.reduce") => self.emit_reduction(intrinsic, vector),
            (ActiveLaneMask, &[base, count]) => {
                let wide = Type::get_int(self.get_lane_width(base.ty).max(self.get_lane_width(count.ty)).max(32) + 1);
                let (remaining, mut index) = (calc!(self, emit_sub(emit_zext(count, wide), emit_zext(base, wide))), -1);
                self.map_lanes(ty, [], |this, []| {
                    index += 1;
                    this.emit_icmp_imm(Sgt, remaining, index)
                })
            }
            (CttzElements, &[vector, _]) => {
                let bits = Type::get_int(self.get_lane_count(vector.ty));
                calc!(self, emit_zext(emit_cttz(emit_typed_bitcast(emit_icmp_imm(Ne, vector, 0), bits)), ty))
            }
            (ExtractLastActive, &[vector, mask, otherwise]) => (0..self.get_lane_count(vector.ty))
                .fold(otherwise, |last, index| {
                    calc!(self, emit_select(extract_lane(mask, index), extract_lane(vector, index), last))
                }),
            (VectorCompress, &[vector, mask, passthrough]) => self.emit_vector_compress(vector, mask, passthrough),
            (MaskedLoad | MaskedGather | MaskedExpandLoad, &[pointer, mask, passthrough]) => {
                self.emit_masked_access(intrinsic, pointer, mask, passthrough, |this, address, old| {
                    this.emit_typed_load(old.ty, address)
                })
            }
            (MaskedStore | MaskedScatter | MaskedCompressStore, &[vector, pointer, mask]) => {
                self.emit_masked_access(intrinsic, pointer, mask, vector, |this, address, lane| {
                    this.emit_typed_store(lane, address);
                    lane
                });
                Val::VOID
            }
            _ => return None,
        })
    }

    fn emit_reduction_step(&mut self, reduction: Intrinsic, a: Val, b: Val) -> Val {
        use Intrinsic::*;
        match reduction {
            ReduceAdd => self.emit_add(a, b),
            ReduceMul => self.emit_mul(a, b),
            ReduceAnd => self.emit_and(a, b),
            ReduceOr => self.emit_or(a, b),
            ReduceXor => self.emit_xor(a, b),
            ReduceSMax => self.emit_min_max(Sgt, a, b),
            ReduceSMin => self.emit_min_max(Slt, a, b),
            ReduceUMax => self.emit_min_max(Ugt, a, b),
            ReduceUMin => self.emit_min_max(Ult, a, b),
            ReduceFAdd => self.emit_binary(BinaryOp::FAdd, a, b),
            ReduceFMul => self.emit_binary(BinaryOp::FMul, a, b),
            ReduceFMax => self.emit_float_min_max(MaxNum, a, b),
            ReduceFMin => self.emit_float_min_max(MinNum, a, b),
            ReduceFMaximum => self.emit_float_min_max(Maximum, a, b),
            _ => self.emit_float_min_max(Minimum, a, b),
        }
    }

    /// Reduces the lanes of `vector` in an unspecified order.
    fn emit_reduction(&mut self, reduction: Intrinsic, mut vector: Val) -> Val {
        let mut lane_count = self.get_lane_count(vector.ty);
        if self.get_lane_width(vector.ty) == 1 && matches!(reduction, Intrinsic::ReduceAnd | Intrinsic::ReduceOr) {
            let bits = self.emit_typed_bitcast(vector, Type::get_int(lane_count));
            return if reduction == Intrinsic::ReduceOr {
                self.emit_icmp_imm(Ne, bits, 0)
            } else {
                self.emit_icmp_imm(Eq, bits, -1)
            };
        }
        while lane_count > 2
            && lane_count.is_multiple_of(2)
            && matches!(self.get_shape(vector.ty), Representation::Simd { .. })
        {
            vector = calc!(
                self,
                emit_reduction_step(
                    reduction,
                    extract_subvector(vector, { 0..lane_count / 2 }),
                    extract_subvector(vector, { lane_count / 2..lane_count })
                )
            );
            lane_count /= 2;
        }
        let lanes = self.extract_lanes(vector);
        lanes[1..].iter().fold(lanes[0], |total, &lane| self.emit_reduction_step(reduction, total, lane))
    }

    /// Replaces each lane of `vector` selected by `mask` with the result of `access` on its address and current value.
    fn emit_masked_access(
        &mut self,
        intrinsic: Intrinsic,
        pointer: Val,
        mask: Val,
        vector: Val,
        mut access: impl FnMut(&mut Self, Address, Val) -> Val,
    ) -> Val {
        let (bits, int) = (self.get_lane_width(vector.ty), Type::I64);
        if pointer.ty.is_scalar() && !bits.is_multiple_of(8) {
            self.builder.report_unsupported(format!(
                "`llvm.{}` with a lane width of {bits} bits is not supported: expected a multiple of 8",
                intrinsic.name()
            ));
        }
        let is_packed = matches!(intrinsic, Intrinsic::MaskedExpandLoad | Intrinsic::MaskedCompressStore);
        let (stride, mut offset) = (if pointer.ty.is_scalar() { bits / 8 } else { 0 }, self.emit_zero(int));
        self.map_lanes(vector.ty, [pointer, mask, vector], |this, [pointer, active, old]| {
            let address = this.emit_flat_address(pointer);
            let start = Val::from_part(int, this.builder.emit_address(address));
            let (address, next_offset) =
                (this.emit_add(start, offset), calc!(this, emit_add(offset, emit_typed_int(int, { stride.into() }))));
            offset = if is_packed { this.emit_select(active, next_offset, offset) } else { next_offset };
            this.emit_if_then(active, old, |this| access(this, address.get_single_part().into(), old))
        })
    }
}
