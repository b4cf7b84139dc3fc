//! Metadata helpers shared by the text and bitcode readers.

use llc_ir::fold::sign_extend;
use llc_ir::metadata::{Field, Kind, Node, Operand};
use llc_ir::{Body, CastOp, Op, Position, Value};

/// The `spFlags` bits that were separate fields in older LLVM releases.
pub const SUBPROGRAM_IS_LOCAL: i128 = 1 << 2;
pub const SUBPROGRAM_IS_DEFINITION: i128 = 1 << 3;
pub const SUBPROGRAM_IS_OPTIMIZED: i128 = 1 << 4;

pub fn reset_node(node: &mut Node, kind: Kind, position: Position) {
    (node.kind, node.position) = (kind, position);
    node.fields.clear();
    node.elements.clear();
}

#[inline]
pub fn add_field<'a>(node: &mut Node<'a>, field: Field, value: Operand<'a>) {
    if !matches!(value, Operand::Null) && !value.as_string().is_some_and(<[u8]>::is_empty) {
        node.fields.push((field, value));
    }
}

pub fn convert_constant_to_operand(body: &Body, value: Value) -> Operand<'static> {
    match (body[value].op, body.get_scalar_bits(value), body.get_type(value).get_int_width()) {
        (Op::Global { global, offset: 0 }, ..) => Operand::Global(global),
        (Op::Cast(CastOp::AddrSpaceCast), ..) => convert_constant_to_operand(body, body.get_operands(value)[0]),
        (_, Some(bits), width) => Operand::Int(sign_extend(bits, width.unwrap_or(128).min(128))),
        _ => Operand::Other,
    }
}
