//! Formats constants, without their type.

use llc_ir::metadata::{Node, Operand};
use llc_ir::{BinaryOp, Body, CastOp, Compound, Op, Result, Type, Value, fold};

use super::{Printer, create_unprintable_error, format_keyword, format_string, format_struct, join_items};

impl Printer<'_> {
    pub(super) fn format_typed_constant(&self, body: &Body, value: Value) -> Result<String> {
        Ok(format!("{} {}", self.format_type(body.get_type(value)), self.format_constant(body, value)?))
    }

    pub(super) fn format_constant(&self, body: &Body, value: Value) -> Result<String> {
        let ty = body.get_type(value);
        let operands = body.get_operands(value).iter().map(|&operand| self.format_typed_constant(body, operand));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let format_offset = |global, offset: i64| match (self.format_global_name(global), offset) {
            (name, 0) => name,
            (name, _) => format!("getelementptr (i8, {} {name}, i64 {offset})", self.format_type(ty)),
        };
        Ok(match body[value].op {
            Op::Scalar(bits) => self.format_bytes(ty, &bits.to_le_bytes()),
            Op::Bytes(bytes) => self.format_bytes(ty, &body[bytes]),
            Op::Zero if ty == Type::TOKEN => "none".into(),
            Op::Zero => "zeroinitializer".into(),
            Op::Undef => "undef".into(),
            Op::Aggregate => self.format_members(ty, operands),
            Op::Splat => format!("splat ({})", operands[0]),
            Op::Global { global, offset } => format_offset(global, offset),
            Op::BlockAddress { function, block } => format_offset(function, block.into()),
            Op::DsoLocalEquivalent(global) => format!("dso_local_equivalent {}", self.format_global_name(global)),
            Op::MetadataString(text) => format!("!{}", format_string(&body[text])),
            Op::Metadata(id) => {
                let mut node = Node::default();
                self.source.read_metadata(id, &mut node)?;
                let [Operand::String(text)] = &node.elements[..] else {
                    return Err(create_unprintable_error(node.position, "this metadata argument"));
                };
                format!("!{{!{}}}", format_string(text))
            }
            Op::Offset(offset) => format!("getelementptr (i8, {}, i64 {offset})", operands[0]),
            Op::Index { scale } => format!("getelementptr ([{scale} x i8], {})", join_items(operands)),
            Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)) => {
                format!("{} ({})", format_keyword(op), join_items(operands))
            }
            Op::Cast(
                op @ (CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast | CastOp::AddrSpaceCast),
            ) => {
                format!("{} ({} to {})", format_keyword(op), operands[0], self.format_type(ty))
            }
            _ => {
                return Err(create_unprintable_error(
                    body[value].position,
                    "a constant expression that LLVM no longer has",
                ));
            }
        })
    }

    fn format_members(&self, ty: Type, members: Vec<String>) -> String {
        match self.module.types.get_compound(ty) {
            Some(&Compound::Struct { packed, .. }) => format_struct(join_items(members), packed),
            Some(Compound::Vector { .. }) => format!("<{}>", join_items(members)),
            _ => format!("[{}]", join_items(members)),
        }
    }

    /// Formats the value of type `ty` whose little-endian representation starts `bytes`.
    pub(super) fn format_bytes(&self, ty: Type, bytes: &[u8]) -> String {
        let types = &self.module.types;
        let (bytes, width) = (&bytes[..types.get_store_size(ty) as usize], types.get_bit_width(ty) as u32);
        let bits = bytes.iter().take(16).rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let number = match ty {
            Type::FLOAT => f32::from_bits(bits as u32).into(),
            Type::DOUBLE => f64::from_bits(bits as u64),
            _ => f64::NAN,
        };
        match types.get_compound(ty) {
            Some(Compound::Array { element: Type::I8, .. }) => format!("c{}", format_string(bytes)),
            Some(&Compound::Array { element, length }) => {
                let format_element =
                    |index| self.format_bytes(element, &bytes[(index * types.get_alloc_size(element)) as usize..]);
                self.format_members(
                    ty,
                    (0..length)
                        .map(|index| format!("{} {}", self.format_type(element), format_element(index)))
                        .collect(),
                )
            }
            _ if ty == Type::I1 => (bits != 0).to_string(),
            _ if ty.is_int() && width <= 128 => fold::sign_extend(bits, width).to_string(),
            _ if ty.is_int() => {
                bytes.iter().rev().fold("u0x".into(), |text: String, byte| text + &format!("{byte:02X}"))
            }
            _ if ty.is_pointer() && bits == 0 => "null".into(),
            // LLVM requires a decimal point, which the exponent form lacks.
            _ if number == 0.0 || (1e-4..1e15).contains(&number.abs()) => format!("{number:?}"),
            _ => {
                let (cast, integer) = (
                    if ty.is_pointer() { "inttoptr" } else { "bitcast" },
                    self.format_bytes(Type::get_int(width), bytes),
                );
                format!("{cast} (i{width} {integer} to {})", self.format_type(ty))
            }
        }
    }
}
