//! Intrinsics that are expanded to a few Cranelift instructions, which is much faster than a stub call.

use llc_backend::call_info::Operand;
use llc_backend::clif::condcodes::{FloatCC, IntCC};
use llc_backend::clif::{InstBuilder, Type, Value, types};
use llc_backend::repr::Parts;
use llc_backend::{Address, Builder};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShiftKind {
    Left,
    Right,
    Arithmetic,
}

/// The shift count is an integer or the low 64 bits of a vector. Unlike in Cranelift, it is not taken modulo the lane
/// width.
pub fn emit_shift(builder: &mut Builder, operands: &[Value], direction: ShiftKind) -> Value {
    let (vector, mut count) = (operands[0], operands[1]);
    if builder.get_value_type(count).is_vector() {
        let i64_lanes = builder.emit_bitcast(types::I64X2, count);
        count = builder.ins().extractlane(i64_lanes, 0);
    }
    let (ty, count_type) = (builder.get_value_type(vector), builder.get_value_type(count));
    let max_count = ty.lane_bits() - 1;
    let is_in_range = builder.get_int_constant(count).is_some_and(|count| count <= max_count.into());
    let max_count = builder.emit_int_constant(count_type, max_count.into());
    let shifted = match direction {
        ShiftKind::Left => builder.ins().ishl(vector, count),
        ShiftKind::Right => builder.ins().ushr(vector, count),
        ShiftKind::Arithmetic => {
            let count = if is_in_range { count } else { builder.ins().umin(count, max_count) };
            return builder.ins().sshr(vector, count);
        }
    };
    if is_in_range {
        return shifted;
    }
    let is_count_valid = builder.ins().icmp(IntCC::UnsignedLessThanOrEqual, count, max_count);
    let zero = builder.emit_vector_constant(ty, 0);
    builder.ins().select(is_count_valid, shifted, zero)
}

/// Selects each lane of the first operand if it is less than that of the second (greater, if `is_max`), else of the
/// second.
pub fn emit_min_max(builder: &mut Builder, operands: &[Value], is_max: bool) -> Value {
    let (left, right) = if is_max { (operands[1], operands[0]) } else { (operands[0], operands[1]) };
    let comparison = builder.ins().fcmp(FloatCC::LessThan, left, right);
    let mask = builder.emit_bitcast(builder.get_value_type(left), comparison);
    builder.ins().bitselect(mask, operands[0], operands[1])
}

pub fn compare_first_lanes(builder: &mut Builder, operands: &[Value], condition: FloatCC) -> Value {
    let [left, right] = [0, 1].map(|index| builder.ins().extractlane(operands[index], 0));
    let comparison = builder.ins().fcmp(condition, left, right);
    builder.ins().uextend(types::I32, comparison)
}

pub fn emit_move_mask(builder: &mut Builder, operands: &[Operand]) -> Parts {
    Parts::from([extract_sign_bits(builder, &operands[0].parts, types::I32)])
}

/// Packs the sign bit of each lane of `chunks` into an integer of type `result`.
pub fn extract_sign_bits(builder: &mut Builder, chunks: &[Value], result: Type) -> Value {
    let (ty, mut combined_bits) = (builder.get_value_type(chunks[0]).as_int(), None);
    for (index, &chunk) in (0..).zip(chunks) {
        let lanes = builder.emit_bitcast(ty, chunk);
        let bits = builder.ins().vhigh_bits(types::I32, lanes);
        let bits = builder.emit_resize(result, bits, false);
        combined_bits = Some(combined_bits.map_or(bits, |lower| {
            let shifted = builder.ins().ishl_imm_u(bits, i64::from(index * ty.lane_count()));
            builder.ins().bor(lower, shifted)
        }));
    }
    combined_bits.expect("a vector has at least one chunk")
}

/// Emits the Boolean function of three vectors whose truth table is the immediate, in algebraic normal form (XOR of
/// ANDs).
pub fn emit_ternary_logic(builder: &mut Builder, operands: &[Operand]) -> Parts {
    // Bit `n` of `terms` is set if the sum includes the product of the operands selected by the bits of `n`.
    let steps = [(0x55, 1), (0x33, 2), (0x0f, 4)];
    let terms = steps
        .iter()
        .fold(operands[3].get_immediate(), |table, (lower, shift_amount)| table ^ (table & lower) << shift_amount);
    let ty = builder.get_value_type(operands[0].parts[0]);
    let chunk = |part: usize| {
        let mut sum = None;
        for term in (0..8).filter(|term| terms >> term & 1 == 1) {
            let factors = (0..3).filter(|index| term & 4 >> index != 0).map(|index| operands[index].parts[part]);
            let product = factors.reduce(|left, right| builder.ins().band(left, right));
            let product = product.unwrap_or_else(|| builder.emit_vector_constant(ty, u128::MAX));
            sum = Some(sum.map_or(product, |sum| builder.ins().bxor(sum, product)));
        }
        sum.unwrap_or_else(|| builder.emit_vector_constant(ty, 0))
    };
    (0..operands[0].parts.len()).map(chunk).collect()
}

/// Tests whether the AND of the second operand and the first (complemented, if `inverts_mask`) is zero.
pub fn emit_ptest(builder: &mut Builder, operands: &[Operand], inverts_mask: bool) -> Parts {
    let mut selected = None;
    for (&mask, &bits) in operands[0].parts.iter().zip(&operands[1].parts) {
        let half = if inverts_mask { builder.ins().band_not(bits, mask) } else { builder.ins().band(bits, mask) };
        selected = Some(selected.map_or(half, |other| builder.ins().bor(other, half)));
    }
    let any = builder.ins().vany_true(selected.expect("a vector has at least one chunk"));
    let none = builder.ins().bxor_imm_u(any, 1);
    Parts::from([builder.ins().uextend(types::I32, none)])
}

pub fn emit_variable_blend(builder: &mut Builder, operands: &[Value]) -> Value {
    let ty = builder.get_value_type(operands[0]).as_int();
    let [clear, set, signs] = [0, 1, 2].map(|index| builder.emit_bitcast(ty, operands[index]));
    builder.ins().blendv(signs, set, clear)
}

/// Each bit of the immediate selects the source of one lane. The bits repeat every eight lanes.
pub fn emit_immediate_blend(builder: &mut Builder, operands: &[Operand]) -> Parts {
    let (bits, ty) = (operands[2].get_immediate(), builder.get_value_type(operands[0].parts[0]));
    let halves = (0..).zip(operands[0].parts.iter().zip(&operands[1].parts));
    let blend = |(half, (&clear, &set)): (u32, (&Value, &Value))| {
        let selected_lanes = (0..ty.lane_count()).filter(|lane| bits >> ((half * ty.lane_count() + lane) % 8) & 1 == 1);
        let mask = selected_lanes.map(|lane| u128::MAX >> (128 - ty.lane_bits()) << (lane * ty.lane_bits())).sum();
        let mask = builder.emit_vector_constant(ty, mask);
        builder.ins().bitselect(mask, set, clear)
    };
    halves.map(blend).collect()
}

/// Emits the instruction pattern that Cranelift selects as `pmaddwd`.
pub fn multiply_add_pairs(builder: &mut Builder, operands: &[Value]) -> Value {
    let [left, right] = [0, 1].map(|index| builder.ins().swiden_low(operands[index]));
    let low = builder.ins().imul(left, right);
    let [left, right] = [0, 1].map(|index| builder.ins().swiden_high(operands[index]));
    let high = builder.ins().imul(left, right);
    builder.ins().iadd_pairwise(low, high)
}

pub fn multiply_even_lanes(builder: &mut Builder, operands: &[Value], signed: bool) -> Value {
    let [left, right] = [0, 1].map(|index| {
        let i64_lanes = builder.emit_bitcast(types::I64X2, operands[index]);
        let shifted = builder.ins().ishl_imm_u(i64_lanes, 32);
        if signed { builder.ins().sshr_imm_u(shifted, 32) } else { builder.ins().ushr_imm_u(shifted, 32) }
    });
    builder.ins().imul(left, right)
}

pub fn store_first_lane(builder: &mut Builder, operands: &[Operand]) -> Parts {
    let lane = builder.ins().extractlane(operands[1].parts[0], 0);
    builder.emit_store(lane, operands[0].parts[0].into());
    Parts::new()
}

/// Extends the low lanes of `vector` to `bits` bits each.
pub fn widen_lanes(builder: &mut Builder, mut vector: Value, bits: u32, signed: bool) -> Value {
    while builder.get_value_type(vector).lane_bits() < bits {
        vector = if signed { builder.ins().swiden_low(vector) } else { builder.ins().uwiden_low(vector) };
    }
    vector
}

pub fn extract_half(_: &mut Builder, operands: &[Operand]) -> Parts {
    Parts::from([operands[0].parts[operands[1].get_immediate() as usize & 1]])
}

pub fn store_unaligned(builder: &mut Builder, operands: &[Operand]) -> Parts {
    for (offset, &part) in (0..).step_by(16).zip(&operands[1].parts) {
        builder.emit_store(part, Address::from(operands[0].parts[0]).add_offset(offset));
    }
    Parts::new()
}

/// `[carry, left, right] -> [carry, result]`. Before LLVM 8, a fourth operand was the address at which to store the
/// result.
pub fn emit_carry_arithmetic(builder: &mut Builder, operands: &[Operand], is_subtraction: bool) -> Parts {
    let [carry, left, right] = [0, 1, 2].map(|index| operands[index].parts[0]);
    let carry = builder.ins().icmp_imm_u(IntCC::NotEqual, carry, 0);
    let carry = builder.emit_resize(builder.get_value_type(left), carry, false);
    let mut emit_overflow_op = |left, right| {
        if is_subtraction { builder.ins().usub_overflow(left, right) } else { builder.ins().uadd_overflow(left, right) }
    };
    let (partial, first_carry) = emit_overflow_op(left, right);
    let (result, second_carry) = emit_overflow_op(partial, carry);
    let mut parts = Parts::from([builder.ins().bor(first_carry, second_carry)]);
    match operands.get(3) {
        Some(pointer) => builder.emit_store(result, pointer.parts[0].into()),
        None => parts.push(result),
    }
    parts
}
