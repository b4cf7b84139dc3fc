//! Floating-point arithmetic and comparison. `half` and `bfloat` are promoted to `float`, `x86_fp80` uses stubs, and
//! `fp128` and soft floats use libgcc calls.

use llc_backend::clif::condcodes::FloatCC;
use llc_backend::clif::{self, InstBuilder};
use llc_backend::repr::{Parts, Representation};
use llc_backend::{Operation, X87Operation};
use llc_ir::{BinaryOp, Float, FloatPredicate as Outcomes, IntPredicate, Type};

use super::convert::get_machine_mode;
use super::{Legaliser, Val, calc};

pub fn get_exponent_bias(float: Float) -> i64 {
    (1 << (float.get_bit_width() - float.get_significand_width() - 2)) - 1
}

/// Returns the number of significand bits after the binary point.
pub fn get_fraction_bits(float: Float) -> u32 {
    float.get_significand_width() - u32::from(float == Float::X87)
}

impl Legaliser<'_> {
    pub fn get_float_format(&self, ty: Type) -> Float {
        self.builder.types.get_lane_type(ty).as_float().expect("the verifier checks for a float")
    }

    /// Returns whether Cranelift has arithmetic instructions for the parts of `ty`.
    pub fn is_native_float(&self, ty: Type) -> bool {
        matches!(self.get_float_format(ty), Float::Single | Float::Double)
            && self.builder.subtarget.soft_float_feature.is_none()
    }

    pub fn emit_float_bits(&mut self, value: Val) -> Val {
        self.emit_typed_bitcast(value, self.get_int_type(value.ty, self.get_lane_width(value.ty)))
    }

    pub fn emit_infinity(&mut self, ty: Type) -> Val {
        self.emit_power_of_two(ty, u32::MAX)
    }

    /// Emits `2^exponent` in each lane, or infinity on overflow.
    pub fn emit_power_of_two(&mut self, ty: Type, exponent: u32) -> Val {
        let float = self.get_float_format(ty);
        let biased = (get_exponent_bias(float) + i64::from(exponent)).min(2 * get_exponent_bias(float) + 1);
        let bits = (biased as u128) << float.get_significand_width() | u128::from(float == Float::X87) << 63;
        self.emit_bit_pattern(ty, |index| (bits >> (64 * index)) as u64)
    }

    pub fn emit_x87_operation(&mut self, operation: X87Operation, operands: &[Val], result: Type) -> Val {
        let parts: Parts = operands.iter().flat_map(|&operand| self.get_parts(operand)).collect();
        self.emit_target_operation(Operation::X87(operation), &parts, result, "`x86_fp80` arithmetic")
    }

    /// Applies `operation` to each lane of `operands`, promoting 16-bit formats to `promoted_type`.
    pub fn scalarise_float_operation<const N: usize>(
        &mut self,
        operands: [Val; N],
        promoted_type: Type,
        mut operation: impl FnMut(&mut Self, [Val; N]) -> Val,
    ) -> Val {
        let ty = operands[0].ty;
        let element = self.builder.types.get_lane_type(ty);
        self.map_lanes(ty, operands, |this, lanes| {
            if this.get_lane_width(element) > 16 {
                return operation(this, lanes);
            }
            let widened =
                lanes.map(|lane| if lane.ty == element { this.emit_float_cast(lane, promoted_type) } else { lane });
            let result = operation(this, widened);
            this.emit_float_cast(result, element)
        })
    }

    /// Calls the libm function for `ty` whose `double` variant is `name`.
    pub fn emit_libm_call(&mut self, name: &str, ty: Type, arguments: &[Val], result: Type) -> Val {
        let suffix = match self.get_float_format(ty) {
            Float::Double => "",
            Float::Quad => self.builder.subtarget.quad_libm_suffix,
            Float::X87 => "l",
            Float::Half | Float::BFloat | Float::Single => "f",
        };
        self.emit_libcall(format!("{name}{suffix}"), arguments, result)
    }

    /// Calls the libgcc function for `operation` on the type of `arguments[0]`, such as `__adddf3`.
    pub fn emit_soft_float_call(&mut self, operation: &str, arity: u8, arguments: &[Val], result: Type) -> Val {
        let mode = get_machine_mode(self.get_float_format(arguments[0].ty));
        self.emit_libcall(format!("__{operation}{mode}{arity}"), arguments, result)
    }

    pub fn promote_narrow_float(&mut self, value: Val) -> Val {
        if self.get_lane_width(value.ty) == 16 { self.emit_float_cast(value, Type::FLOAT) } else { value }
    }

    pub(super) fn emit_float_binary(&mut self, op: BinaryOp, left: Val, right: Val) -> Val {
        if self.is_native_float(left.ty) && op != BinaryOp::FRem {
            return self.map_parts(left.ty, [left, right], |this, [a, b]| this.emit_native_binary(op, a, b));
        }
        self.scalarise_float_operation([left, right], Type::FLOAT, |this, [a, b]| {
            match (op, this.get_float_format(a.ty)) {
                (BinaryOp::FRem, _) => this.emit_libm_call("fmod", a.ty, &[a, b], a.ty),
                (_, Float::X87) => this.emit_x87_operation(X87Operation::Binary(op), &[a, b], a.ty),
                _ if this.is_native_float(a.ty) => this.emit_float_binary(op, a, b),
                (BinaryOp::FAdd, _) => this.emit_soft_float_call("add", 3, &[a, b], a.ty),
                (BinaryOp::FSub, _) => this.emit_soft_float_call("sub", 3, &[a, b], a.ty),
                (BinaryOp::FMul, _) => this.emit_soft_float_call("mul", 3, &[a, b], a.ty),
                _ => this.emit_soft_float_call("div", 3, &[a, b], a.ty),
            }
        })
    }

    pub fn emit_fneg(&mut self, value: Val) -> Val {
        if self.is_native_float(value.ty) {
            return self.map_parts(value.ty, [value], |this, [part]| this.builder.ins().fneg(part));
        }
        calc!(self, emit_xor(value, emit_sign_mask({ value.ty })))
    }

    pub fn emit_fcmp(&mut self, predicate: Outcomes, left: Val, right: Val) -> Val {
        let result = self.get_int_type(left.ty, 1);
        if predicate.is_empty() || predicate.is_all() {
            return self.emit_typed_int(result, predicate.is_all().into());
        }
        let is_simd = matches!(self.get_shape(left.ty), Representation::Simd { .. }) && self.is_native_float(left.ty);
        if !left.ty.is_scalar() && !is_simd {
            return self.map_lanes(result, [left, right], |this, [a, b]| this.emit_fcmp(predicate, a, b));
        }
        match self.get_float_format(left.ty) {
            Float::Half | Float::BFloat => {
                let [left, right] = [left, right].map(|value| self.emit_float_cast(value, Type::FLOAT));
                self.emit_fcmp(predicate, left, right)
            }
            Float::X87 => {
                let outcome = self.emit_x87_operation(X87Operation::Compare, &[left, right], Type::I8);
                let matching_bits =
                    calc!(self, emit_and(outcome, emit_typed_int({ Type::I8 }, { predicate.bits().into() })));
                self.emit_icmp_imm(IntPredicate::Ne, matching_bits, 0)
            }
            Float::Single | Float::Double | Float::Quad => self.expand_fcmp(predicate, left, right),
        }
    }

    /// Expands `predicate` into the predicates that both Cranelift and libgcc support.
    fn expand_fcmp(&mut self, predicate: Outcomes, left: Val, right: Val) -> Val {
        const LESS: Outcomes = Outcomes::LESS;
        const GREATER: Outcomes = Outcomes::GREATER;
        const LESS_OR_EQUAL: Outcomes = LESS.union(Outcomes::EQUAL);
        const GREATER_OR_EQUAL: Outcomes = GREATER.union(Outcomes::EQUAL);
        const NOT_EQUAL: Outcomes = LESS.union(GREATER);
        const ORDERED: Outcomes = NOT_EQUAL.union(Outcomes::EQUAL);
        // The Cranelift condition code, the libgcc function, and the predicate that compares its result with zero.
        let (code, function, result_predicate) = match predicate {
            Outcomes::EQUAL => (FloatCC::Equal, "eq", IntPredicate::Eq),
            GREATER => (FloatCC::GreaterThan, "gt", IntPredicate::Sgt),
            GREATER_OR_EQUAL => (FloatCC::GreaterThanOrEqual, "ge", IntPredicate::Sge),
            LESS => (FloatCC::LessThan, "lt", IntPredicate::Slt),
            LESS_OR_EQUAL => (FloatCC::LessThanOrEqual, "le", IntPredicate::Sle),
            ORDERED => (FloatCC::Ordered, "unord", IntPredicate::Eq),
            NOT_EQUAL => return calc!(self, emit_or(emit_fcmp(LESS, left, right), emit_fcmp(GREATER, left, right))),
            _ => return calc!(self, emit_not(expand_fcmp({ predicate.complement() }, left, right))),
        };
        if !self.is_native_float(left.ty) {
            let compare = |this: &mut Self| {
                let order = this.emit_soft_float_call(function, 2, &[left, right], Type::I32);
                this.emit_icmp_imm(result_predicate, order, 0)
            };
            if !self.is_strict() || matches!(predicate, Outcomes::EQUAL | ORDERED) {
                return compare(self);
            }
            // libgcc's inequalities raise the invalid-operation exception for a quiet NaN.
            return calc!(self, emit_if_then(expand_fcmp(ORDERED, left, right), emit_zero({ Type::I1 }), compare));
        }
        let native = |this: &mut Self, operands: [clif::Value; 2]| {
            let [a, b] = operands.map(|operand| this.prevent_load_folding(operand));
            this.builder.ins().fcmp(code, a, b)
        };
        if left.ty.is_scalar() {
            self.map_parts(Type::I1, [left, right], native)
        } else {
            self.emit_simd_compare(left, right, native)
        }
    }

    /// Wraps a vector `part` in a bitcast, which blocks load folding. Cranelift would otherwise fold a misaligned load
    /// into SSE `cmpps`, which faults.
    fn prevent_load_folding(&mut self, part: clif::Value) -> clif::Value {
        let ty = self.builder.get_value_type(part);
        if ty.is_vector() { self.builder.ins().bitcast(ty, clif::MemFlagsData::new(), part) } else { part }
    }

    pub fn emit_is_nan(&mut self, value: Val) -> Val {
        self.emit_fcmp(Outcomes::UNORDERED, value, value)
    }
}
