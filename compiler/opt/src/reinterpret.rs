//! Emits conversions between the values that occupy the same bytes of memory.

use llc_ir::{BinaryOp, CastOp, Op, Type, Value};

use crate::editor::Editor;

impl Editor<'_> {
    /// Converts `value` to an integer of `size` bytes and shifts it by `shift_bytes` bytes.
    pub fn emit_byte_shift(&mut self, op: BinaryOp, value: Value, size: u32, shift_bytes: u32) -> Value {
        let ty = Type::get_int(8 * size);
        let (value, amount) = (self.reinterpret_bits(value, ty), self.get_literal(ty, u128::from(8 * shift_bytes)));
        if shift_bytes == 0 { value } else { self.fold_or_emit(Op::Binary(op), ty, &[value, amount]) }
    }

    /// Reinterprets the bits of `value` as type `to`, truncating or zero-extending as required.
    pub fn reinterpret_bits(&mut self, value: Value, to: Type) -> Value {
        let (types, from) = (self.types, self.get_type(value));
        if from == to {
            return value;
        }
        let (from_bits, to_bits) = (types.get_bit_width(from) as u32, types.get_bit_width(to) as u32);
        let (cast, intermediate_type) = match from.is_int() {
            _ if from.is_pointer() => (CastOp::PtrToInt, Type::I64),
            _ if from == Type::I64 && to.is_pointer() => (CastOp::IntToPtr, to),
            _ if from_bits == to_bits && !to.is_pointer() => (CastOp::BitCast, to),
            false => (CastOp::BitCast, Type::get_int(from_bits)),
            _ if from_bits < to_bits => (CastOp::ZExt, Type::get_int(to_bits)),
            _ => (CastOp::Trunc, Type::get_int(to_bits)),
        };
        let value = self.fold_or_emit(Op::Cast(cast), intermediate_type, &[value]);
        self.reinterpret_bits(value, to)
    }
}
