//! Generates arithmetic, comparisons and conversions, each guarded so that it is defined for all operands.

use std::cmp::Ordering;

use super::builder::{Builder, Value};
use super::join_with_commas;
use super::types::{BOOL, I32, I64, Type};

impl Builder<'_> {
    pub fn emit_operation(&mut self) -> Value {
        let value = self.generate_any_operand();
        let ty = &value.ty;
        match (self.rng.u32(..10), ty) {
            (0, _) => {
                let condition = if ty.is_aggregate() || self.rng.bool() {
                    self.generate_condition()
                } else {
                    self.emit_comparison(ty)
                };
                let other = self.generate_operand(ty);
                self.emit_value(ty, format!("select {condition}, {value}, {other}"))
            }
            (1, Type::Vector(..)) | (..5, Type::Array(..) | Type::Struct(_)) => self.emit_extract(&value),
            (2, Type::Vector(..)) | (_, Type::Array(..) | Type::Struct(_)) => self.emit_insert(&value),
            (3, Type::Vector(count, _)) => {
                let lanes = join_with_commas((0..*count).map(|_| format!("i32 {}", self.rng.u32(..2 * count))));
                let other = self.generate_operand(ty);
                self.emit_value(ty, format!("shufflevector {value}, {other}, <{count} x i32> <{lanes}>"))
            }
            (4 | 5, _) => self.emit_conversion(&value),
            _ if matches!(ty.get_lane_type(), Type::Float(_)) => self.emit_float_operation(&value),
            _ => self.emit_int_operation(&value),
        }
    }

    fn emit_int_operation(&mut self, lhs: &Value) -> Value {
        let (ty, bits) = (&lhs.ty, lhs.ty.get_lane_type().get_bit_width());
        let rhs = self.generate_operand(ty);
        match self.rng.u32(..18) {
            0..=2 if bits > 1 => {
                let shift_amount = match self.rng.bool() {
                    true => ty.format_splat(self.rng.u32(..bits)),
                    false => self.emit_binary("and", &rhs, ty.format_splat((1 << bits.ilog2()) - 1)).name,
                };
                let shift = self.choose_item(&["shl", "lshr", "ashr"]);
                self.emit_binary(shift, lhs, shift_amount)
            }
            3 if (7..=128).contains(&bits) => {
                // The divisor is neither 0 nor -1.
                let even = self.emit_binary("and", &rhs, ty.format_splat(-2));
                let divisor = self.emit_binary("or", &even, ty.format_splat(2)).name;
                let constant = self.choose_item(&[1, 2, 3, 7, 10, 16, -4, -5]);
                let divisor = self.choose_item(&[divisor, ty.format_splat(constant)]);
                let division = self.choose_item(&["udiv", "sdiv", "urem", "srem"]);
                self.emit_binary(division, lhs, divisor)
            }
            4 => {
                let name = self.choose_item(&["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat"]);
                self.emit_intrinsic(ty, name, [lhs, &rhs])
            }
            5 if (2..=128).contains(&bits) => match self.choose_item(&["ctpop", "ctlz", "cttz", "abs", "fshl", "fshr"])
            {
                "ctpop" => self.emit_intrinsic(ty, "ctpop", [lhs]),
                name @ ("fshl" | "fshr") => {
                    let low = self.choose_item(&[lhs, &rhs]);
                    self.emit_intrinsic(ty, name, [lhs, low, &rhs])
                }
                name => self.emit_intrinsic(ty, name, [&lhs.to_string(), "i1 false"]),
            },
            6 if matches!(ty, Type::Int(8..=64)) => {
                let name = self.choose_item(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
                let pair = Type::Struct(vec![ty.clone(), BOOL]);
                let pair = self.emit_intrinsic(&pair, &format!("{name}.with.overflow"), [lhs, &rhs]);
                let overflow = self.emit_value(&BOOL, format!("extractvalue {pair}, 1"));
                self.add_available_value(overflow);
                self.emit_value(ty, format!("extractvalue {pair}, 0"))
            }
            7 => {
                let comparison = self.emit_comparison(ty);
                self.emit_int_cast(&comparison, ty)
            }
            8 if bits > 1 => self.emit_guarded_poison(lhs, &rhs),
            9 if bits.is_multiple_of(16) => {
                let name = self.choose_item(&["bswap", "bitreverse"]);
                self.emit_intrinsic(ty, name, [lhs])
            }
            10 => self.emit_widened_operation(lhs, &rhs),
            11 => {
                // Instruction selectors fuse many such instruction pairs.
                let [inner, outer] = [["xor", "add", "sub", "mul"], ["and", "or", "xor", "add"]]
                    .map(|opcodes| self.choose_item(&opcodes));
                let constant = self.choose_item(&[0, -1, -1]);
                let inner_result = self.emit_binary(inner, &rhs, ty.format_splat(constant));
                let other = self.choose_item(&[lhs, &rhs]);
                self.emit_binary(outer, &inner_result, &other.name)
            }
            _ => {
                let operation = self.choose_item(&["add", "add", "sub", "mul", "and", "or", "xor"]);
                self.emit_binary(operation, lhs, rhs.name)
            }
        }
    }

    /// Emits an operation at twice the operand width, then shifts and truncates the result to the original width.
    fn emit_widened_operation(&mut self, lhs: &Value, rhs: &Value) -> Value {
        let bits = lhs.ty.get_lane_type().get_bit_width();
        let wide = lhs.ty.with_lane(Type::Int(2 * bits));
        let [first, second] = [lhs, rhs].map(|value| self.emit_int_cast(value, &wide));
        let operation = self.choose_item(&["add", "sub", "mul", "mul"]);
        let result = self.emit_binary(operation, &first, second.name);
        let shift_amount = self.choose_item(&[0, 1, bits]);
        let half = self.emit_binary("lshr", &result, wide.format_splat(shift_amount));
        self.emit_int_cast(&half, &lhs.ty)
    }

    /// Emits an operation that may produce poison, and a `select` that discards the poison lanes.
    fn emit_guarded_poison(&mut self, lhs: &Value, rhs: &Value) -> Value {
        let (ty, mask) = (&lhs.ty, lhs.ty.with_lane(BOOL));
        let (result, limit) = match (self.rng.u32(..4), ty) {
            (0, _) => (self.emit_value(&mask, format!("trunc nuw {rhs} to {mask}")), 2),
            (1, Type::Vector(count, lane)) => {
                let (index, member) = (self.emit_bounded_index(4 * count), self.generate_operand(lane));
                let result = self.emit_value(ty, format!("insertelement {lhs}, {member}, {index}"));
                let is_defined = self.emit_value(&BOOL, format!("icmp ult {index}, {count}"));
                return self.emit_value(ty, format!("select {is_defined}, {result}, {rhs}"));
            }
            _ => {
                let shift = self.choose_item(&["shl", "lshr", "ashr"]);
                (self.emit_binary(shift, lhs, &rhs.name), ty.get_lane_type().get_bit_width())
            }
        };
        let other = self.generate_operand(&result.ty);
        let (predicate, [if_true, if_false]) =
            self.choose_item(&[("ult", [&result, &other]), ("uge", [&other, &result])]);
        let comparison = self.emit_value(&mask, format!("icmp {predicate} {rhs}, {}", ty.format_splat(limit)));
        let selected = self.emit_value(&result.ty, format!("select {comparison}, {if_true}, {if_false}"));
        self.emit_int_cast(&selected, ty)
    }

    fn emit_float_operation(&mut self, lhs: &Value) -> Value {
        let rhs = self.generate_operand(&lhs.ty);
        let result =
            match self.choose_item(&["fadd", "fsub", "fmul", "fdiv", "fneg", "copysign", "fabs", "floor", "trunc"]) {
                "fneg" => return self.emit_value(&lhs.ty, format!("fneg {lhs}")),
                "copysign" => return self.emit_intrinsic(&lhs.ty, "copysign", [lhs, &rhs]),
                name @ ("fabs" | "floor" | "trunc") => self.emit_intrinsic(&lhs.ty, name, [lhs]),
                operation => self.emit_binary(operation, lhs, rhs.name),
            };
        self.replace_nan(&result)
    }

    /// Replaces NaN lanes of `value` with a constant, because the payload of a computed NaN is unspecified.
    fn replace_nan(&mut self, value: &Value) -> Value {
        let is_nan = self.emit_value(&value.ty.with_lane(BOOL), format!("fcmp uno {value}, {}", value.name));
        let constant = self.generate_constant(&value.ty);
        self.emit_value(&value.ty, format!("select {is_nan}, {constant}, {value}"))
    }

    fn emit_conversion(&mut self, value: &Value) -> Value {
        let other = self.choose_type_where(|ty| !ty.is_aggregate());
        if other.get_bit_width() == value.ty.get_bit_width() && self.rng.bool() {
            return self.emit_value(&other, format!("bitcast {value} to {other}"));
        }
        let result_type = value.ty.with_lane(other.get_lane_type().clone());
        let sign = self.choose_item(&["s", "u"]);
        match (value.ty.get_lane_type(), result_type.get_lane_type()) {
            (Type::Int(_), Type::Int(_)) => self.emit_int_cast(value, &result_type),
            (Type::Int(..=64), Type::Float(_)) => {
                self.emit_value(&result_type, format!("{sign}itofp {value} to {result_type}"))
            }
            (Type::Float(_), Type::Int(..=64)) => {
                self.emit_intrinsic(&result_type, &format!("fpto{sign}i.sat"), [value])
            }
            (Type::Float(source_bits), Type::Float(bits)) if source_bits != bits => {
                let cast = if source_bits < bits { "fpext" } else { "fptrunc" };
                let result = self.emit_value(&result_type, format!("{cast} {value} to {result_type}"));
                self.replace_nan(&result)
            }
            _ => self.emit_value(&value.ty, format!("freeze {value}")),
        }
    }

    pub fn emit_int_cast(&mut self, value: &Value, result_type: &Type) -> Value {
        let cast = match value.ty.get_bit_width().cmp(&result_type.get_bit_width()) {
            Ordering::Less => self.choose_item(&["zext", "sext"]),
            Ordering::Equal => return value.clone(),
            Ordering::Greater => "trunc",
        };
        self.emit_value(result_type, format!("{cast} {value} to {result_type}"))
    }

    pub fn emit_extract(&mut self, aggregate: &Value) -> Value {
        let (index, member) = self.choose_member(&aggregate.ty);
        let operation = if aggregate.ty.is_aggregate() { "extractvalue" } else { "extractelement" };
        self.emit_value(&member, format!("{operation} {aggregate}, {index}"))
    }

    fn emit_insert(&mut self, aggregate: &Value) -> Value {
        let (index, member) = self.choose_member(&aggregate.ty);
        let member = self.generate_operand(&member);
        let operation = if aggregate.ty.is_aggregate() { "insertvalue" } else { "insertelement" };
        self.emit_value(&aggregate.ty, format!("{operation} {aggregate}, {member}, {index}"))
    }

    /// Chooses a member of `ty`, and returns its index operand and its type.
    fn choose_member(&mut self, ty: &Type) -> (String, Type) {
        let mut members = ty.get_member_types();
        let index = self.rng.usize(..members.len());
        let operand = match ty {
            Type::Vector(count, _) if self.sample_one_in(4) => self.emit_bounded_index(*count).to_string(),
            Type::Vector(..) => format!("i32 {index}"),
            _ => index.to_string(),
        };
        (operand, members.swap_remove(index))
    }

    pub fn emit_bounded_index(&mut self, limit: u32) -> Value {
        let ty = self.choose_item(&[I32, I64]);
        let value = self.generate_operand(&ty);
        self.emit_binary("and", &value, (1 << limit.ilog2()) - 1)
    }

    fn emit_comparison(&mut self, ty: &Type) -> Value {
        let (lhs, rhs) = (self.generate_operand(ty), self.generate_operand(ty));
        let (operation, predicates) = match ty.get_lane_type() {
            Type::Float(_) => ("fcmp", "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno"),
            _ => ("icmp", "eq ne slt sle sgt sge ult ule ugt uge"),
        };
        let predicate = self.choose_item(&Vec::from_iter(predicates.split(' ')));
        self.emit_value(&ty.with_lane(BOOL), format!("{operation} {predicate} {lhs}, {}", rhs.name))
    }

    pub fn generate_condition(&mut self) -> Value {
        let condition = match self.rng.u32(..9) {
            0 | 1 => return self.generate_operand(&BOOL),
            2 | 3 => {
                let (first, second) = (self.generate_condition(), self.generate_condition());
                match self.choose_item(&["and", "or", "xor", "logical and", "logical or"]) {
                    "logical and" => self.emit_value(&BOOL, format!("select {first}, {second}, i1 false")),
                    "logical or" => self.emit_value(&BOOL, format!("select {first}, i1 true, {second}")),
                    operation => self.emit_binary(operation, &first, second.name),
                }
            }
            _ => {
                let ty = self.choose_type_where(|ty| !ty.is_aggregate());
                let comparison = self.emit_comparison(&ty);
                let reduction = self.choose_item(&["vector.reduce.or", "vector.reduce.and", "vector.reduce.xor"]);
                if comparison.ty == BOOL { comparison } else { self.emit_intrinsic(&BOOL, reduction, [comparison]) }
            }
        };
        if self.sample_one_in(3) {
            self.insertion_point.values.push(condition.clone());
        }
        condition
    }
}
