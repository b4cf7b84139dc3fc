//! Integer minimum, maximum, overflow, saturating and fixed-point intrinsics.

use llc_backend::clif::{InstBuilder, Opcode};
use llc_backend::repr::Representation;
use llc_ir::{BinaryOp, IntPredicate::*, Intrinsic, Type};

use crate::legalise::{Legaliser, Val, calc};

impl Legaliser<'_> {
    pub(super) fn emit_int_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val], ty: Type) -> Option<Val> {
        use BinaryOp::{Add, Mul, Sub};
        use Intrinsic::*;
        let &[a, b, ..] = arguments else { return None };
        // LLVM prefixes the name of each signed operation with `s`, and of its unsigned counterpart with `u`.
        let signed = intrinsic.name().starts_with('s');
        let mut with_overflow = |op| calc!(self, build_pair(ty, emit_overflowing_binary(op, signed, a, b)));
        Some(match intrinsic {
            SAddOverflow | UAddOverflow => with_overflow(Add),
            SSubOverflow | USubOverflow => with_overflow(Sub),
            SMulOverflow | UMulOverflow => with_overflow(Mul),
            Abs => self.emit_abs(a),
            SMax => self.emit_min_max(Sgt, a, b),
            SMin => self.emit_min_max(Slt, a, b),
            UMax => self.emit_min_max(Ugt, a, b),
            UMin => self.emit_min_max(Ult, a, b),
            SCmp | UCmp => {
                let greater = if signed { Sgt } else { Ugt };
                calc!(self, emit_sub(emit_zext(emit_icmp(greater, a, b), ty), emit_zext(emit_icmp(greater, b, a), ty)))
            }
            // Before LLVM 18 the mask could be narrower than the pointer.
            PtrMask => calc!(self, emit_and(a, emit_zext(b, ty))),
            SAddSat | UAddSat => self.emit_saturating_binary(Add, signed, a, b),
            SSubSat | USubSat => self.emit_saturating_binary(Sub, signed, a, b),
            SShlSat | UShlSat => {
                let (shifted, inverse_shift) =
                    (self.emit_shl(a, b), if signed { BinaryOp::AShr } else { BinaryOp::LShr });
                let limit = if signed { self.emit_signed_saturation_limit(a) } else { self.emit_typed_int(ty, -1) };
                calc!(self, emit_select(emit_icmp(Eq, emit_binary(inverse_shift, shifted, b), a), shifted, limit))
            }
            SMulFix | UMulFix | SMulFixSat | UMulFixSat | SDivFix | UDivFix | SDivFixSat | UDivFixSat => {
                let scale = self.get_constant_lane(arguments[2])?.min(self.get_lane_width(ty).into()) as u32;
                self.emit_fixed_point(intrinsic, signed, a, b, scale)
            }
            _ => return None,
        })
    }

    pub fn emit_abs(&mut self, value: Val) -> Val {
        match self.get_shape(value.ty) {
            Representation::Simd { chunk, .. } if chunk.lane_bits() < 64 && self.get_lane_width(value.ty) > 1 => {
                self.map_parts(value.ty, [value], |this, [part]| this.builder.ins().iabs(part))
            }
            _ => calc!(self, emit_select(emit_is_negative(value), emit_neg(value), value)),
        }
    }

    /// Emits the signed minimum in lanes where `value` is negative, and the signed maximum in the others.
    fn emit_signed_saturation_limit(&mut self, value: Val) -> Val {
        calc!(self, emit_xor(emit_sext(emit_is_negative(value), { value.ty }), emit_signed_max({ value.ty })))
    }

    fn emit_overflowing_binary(&mut self, op: BinaryOp, signed: bool, a: Val, b: Val) -> [Val; 2] {
        let (ty, bits) = (a.ty, self.get_lane_width(a.ty));
        // Unsigned addition and subtraction detect overflow with a comparison, which Cranelift can fuse with a branch.
        if matches!(self.get_shape(ty), Representation::Scalar(word) if word.bits() == bits)
            && (signed || op == BinaryOp::Mul)
        {
            let (a, b, ins) = (a.get_single_part(), b.get_single_part(), self.builder.ins());
            let (result, overflowed) = match (op, signed) {
                (BinaryOp::Add, _) => ins.sadd_overflow(a, b),
                (BinaryOp::Sub, _) => ins.ssub_overflow(a, b),
                (_, true) => ins.smul_overflow(a, b),
                (_, false) => ins.umul_overflow(a, b),
            };
            return [Val::from_part(ty, result), Val::from_part(Type::I1, overflowed)];
        }
        let result = self.emit_binary(op, a, b);
        let overflowed = match (op, signed) {
            (BinaryOp::Add, false) => self.emit_icmp(Ult, result, a),
            (BinaryOp::Sub, false) => self.emit_icmp(Ult, a, b),
            (BinaryOp::Add, true) => calc!(self, emit_is_negative(emit_and(emit_xor(result, a), emit_xor(result, b)))),
            (BinaryOp::Sub, true) => calc!(self, emit_is_negative(emit_and(emit_xor(result, a), emit_xor(a, b)))),
            _ => {
                let wide = self.get_int_type(ty, 2 * bits);
                calc!(
                    self,
                    emit_icmp(
                        Ne,
                        emit_mul(emit_int_cast(a, wide, signed), emit_int_cast(b, wide, signed)),
                        emit_int_cast(result, wide, signed)
                    )
                )
            }
        };
        [result, overflowed]
    }

    fn emit_saturating_binary(&mut self, op: BinaryOp, signed: bool, a: Val, b: Val) -> Val {
        let (ty, is_add) = (a.ty, op == BinaryOp::Add);
        if matches!(self.get_shape(ty), Representation::Simd { .. }) && matches!(self.get_lane_width(ty), 8 | 16) {
            let opcodes = [[Opcode::UsubSat, Opcode::UaddSat], [Opcode::SsubSat, Opcode::SaddSat]];
            return self.map_parts(ty, [a, b], |this, parts| {
                this.emit_opcode(opcodes[usize::from(signed)][usize::from(is_add)], parts)
            });
        }
        let [result, overflowed] = self.emit_overflowing_binary(op, signed, a, b);
        let limit =
            if signed { self.emit_signed_saturation_limit(a) } else { self.emit_typed_int(ty, -i64::from(is_add)) };
        self.emit_select(overflowed, limit, result)
    }

    /// Computes the exact result in a wider type. Division rounds towards negative infinity, as in llc.
    fn emit_fixed_point(&mut self, intrinsic: Intrinsic, signed: bool, a: Val, b: Val, scale: u32) -> Val {
        use Intrinsic::*;
        let (ty, bits) = (a.ty, self.get_lane_width(a.ty));
        let wide = self.get_int_type(ty, (2 * bits + 1).next_power_of_two());
        let [a, b] = [a, b].map(|operand| self.emit_int_cast(operand, wide, signed));
        let exact = if matches!(intrinsic, SMulFix | UMulFix | SMulFixSat | UMulFixSat) {
            calc!(self, emit_ashr_imm(emit_mul(a, b), scale))
        } else {
            let scaled = self.emit_shl_imm(a, scale);
            let quotient = self.emit_binary(BinaryOp::SDiv, scaled, b);
            let rounded_up =
                calc!(self, emit_and(emit_icmp(Ne, emit_mul(quotient, b), scaled), emit_is_negative(emit_xor(a, b))));
            calc!(self, emit_sub(quotient, emit_zext(rounded_up, wide)))
        };
        if matches!(intrinsic, SMulFix | UMulFix | SDivFix | UDivFix) {
            return self.emit_zext(exact, ty);
        }
        let max_value = self.emit_bit_mask(wide, 0..bits - u32::from(signed));
        calc!(self, emit_zext(emit_min_max(Sgt, emit_min_max(Slt, exact, max_value), emit_not(max_value)), ty))
    }
}
