//! Serialises a constant to bytes, with a fixup for each address.

use std::sync::atomic::Ordering::Relaxed;

use llc_ir::{CastOp, Compound, MAX_LITERAL_BYTES, Op, Result, Type, Value, fold};

use super::constant::{Evaluator, RelocatableValue};
pub(crate) use super::constant::{SymbolTerm, SymbolTermKind};
use crate::merge::MAX_FILE_SIZE_BYTES;
use crate::model::{Chunk, Contents};

/// A run of zero bytes longer than this is not stored.
const MAX_STORED_GAP_BYTES: u64 = 256;
/// The size from which a constant is checked against the limits before it is serialised.
const MIN_COUNTED_BYTES: u64 = 64 << 10;

#[derive(Debug, Default)]
pub(crate) struct ConstantData {
    pub contents: Contents,
    pub fixups: Vec<Fixup>,
}

/// A field with the value `plus - minus + addend`. It lies within one chunk of `contents`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fixup {
    pub offset: u64,
    pub size: u8,
    pub plus: SymbolTerm,
    pub minus: Option<SymbolTerm>,
    pub addend: i64,
}

impl ConstantData {
    pub(super) fn new(evaluator: &Evaluator, value: Value) -> Result<Self> {
        let size = evaluator.types.get_alloc_size(evaluator.body.get_type(value));
        let mut data = Self { contents: Contents::new_zeroed(size), fixups: Vec::new() };
        if size >= 1 << 62 {
            return Err(evaluator
                .create_unsupported_error(value, &format!("constant size of {size} bytes exceeds the address space")));
        }
        if size >= MIN_COUNTED_BYTES {
            let literal_size = count_literal_bytes(evaluator, value);
            if literal_size > MAX_LITERAL_BYTES {
                let message =
                    format!("the initialiser has {literal_size} bytes of literals, which exceeds the limit of 2 GiB");
                return Err(evaluator.create_unsupported_error(value, &message));
            }
            // Past this total the merge rejects the object by its size alone, so the contents are not needed.
            if evaluator.plan.literal_byte_count.fetch_add(literal_size, Relaxed) > MAX_FILE_SIZE_BYTES
                && literal_size > 0
            {
                data.store_bytes(0, &[1]);
                return Ok(data);
            }
        }
        data.write_constant(evaluator, value, 0)?;
        Ok(data)
    }

    pub fn is_zero(&self) -> bool {
        self.contents.chunks.is_empty()
    }

    /// Whether the contents are a NUL-terminated string of `width`-byte characters without an interior NUL.
    pub fn is_c_string(&self, width: usize) -> bool {
        let text: &[u8] = match &*self.contents.chunks {
            [] => &[],
            [Chunk { offset: 0, bytes }] => bytes,
            _ => return false,
        };
        let length = text.chunks(width).take_while(|character| character.iter().any(|&byte| byte != 0)).count();
        ((length + 1) * width) as u64 == self.contents.size
    }

    fn write_constant(&mut self, evaluator: &Evaluator, value: Value, offset: u64) -> Result<()> {
        let (body, types) = (evaluator.body, evaluator.types);
        let node = &body[value];
        match (node.op, types.get_compound(node.ty)) {
            (Op::Zero | Op::Undef, _) => {}
            (Op::Scalar(bits), _) => {
                self.write_nonzero_bytes(offset, &bits.to_le_bytes()[..types.get_store_size(node.ty) as usize])
            }
            (Op::Bytes(bytes), _) => self.write_nonzero_bytes(offset, &body[bytes]),
            (Op::Cast(CastOp::BitCast), _) => self.write_constant(evaluator, body.get_operands(value)[0], offset)?,
            (_, Some(&Compound::Vector { element, lanes: lane_count })) => {
                self.write_vector(evaluator, value, element, lane_count, offset)?
            }
            (Op::Aggregate, _) => {
                for (index, &member) in (0..).zip(body.get_operands(value)) {
                    let (_, member_offset) =
                        types.get_member(node.ty, index).expect("the reader validates aggregate member indices");
                    self.write_constant(evaluator, member, offset + member_offset)?;
                }
            }
            (op, _) => {
                let size = types.get_store_size(node.ty);
                if op == Op::Cast(CastOp::AddrSpaceCast) {
                    // llc does not assume that null is zero after an address space cast, so this constant is never
                    // assigned to `.bss`.
                    self.store_bytes(offset, &vec![0; size as usize]);
                }
                self.write_scalar(evaluator, value, evaluator.evaluate_scalar(value)?, size, offset)?;
            }
        }
        Ok(())
    }

    /// Writes the lanes without padding, even if the width of `element` is not a multiple of 8 bits.
    fn write_vector(
        &mut self,
        evaluator: &Evaluator,
        value: Value,
        element: Type,
        lane_count: u32,
        offset: u64,
    ) -> Result<()> {
        let (body, bits) = (evaluator.body, evaluator.types.get_bit_width(element));
        if !bits.is_multiple_of(8) {
            return self.write_packed_vector(evaluator, value, bits, lane_count, offset);
        }
        for lane in 0..lane_count {
            let offset = offset + u64::from(lane) * bits / 8;
            match body[value].op {
                Op::Aggregate => self.write_constant(evaluator, body.get_operands(value)[lane as usize], offset)?,
                Op::Splat => self.write_constant(evaluator, body.get_operands(value)[0], offset)?,
                _ => self.write_scalar(evaluator, value, evaluator.evaluate_lane(value, lane)?, bits / 8, offset)?,
            }
        }
        Ok(())
    }

    fn write_packed_vector(
        &mut self,
        evaluator: &Evaluator,
        value: Value,
        bits: u64,
        lane_count: u32,
        offset: u64,
    ) -> Result<()> {
        let mut bytes = vec![0; (bits * u64::from(lane_count)).div_ceil(8) as usize];
        for lane in 0..lane_count {
            let integer = evaluator.evaluate_lane(value, lane)?.as_integer();
            let integer = integer.ok_or_else(|| {
                evaluator.create_unsupported_error(
                    value,
                    &format!("an address requires a lane width that is a multiple of 8 bits, found {bits}"),
                )
            })?;
            for bit in (0..bits.min(128)).filter(|bit| integer >> bit & 1 == 1) {
                let bit_index = u64::from(lane) * bits + bit;
                bytes[(bit_index / 8) as usize] |= 1 << (bit_index % 8);
            }
        }
        self.write_nonzero_bytes(offset, &bytes);
        Ok(())
    }

    fn write_scalar(
        &mut self,
        evaluator: &Evaluator,
        value: Value,
        evaluated: RelocatableValue,
        size: u64,
        offset: u64,
    ) -> Result<()> {
        match evaluated {
            RelocatableValue { plus: None, minus: None, offset: integer } => {
                self.write_nonzero_bytes(offset, &integer.to_le_bytes()[..size.min(16) as usize]);
            }
            RelocatableValue { plus: None, .. } => {
                return Err(evaluator.create_unsupported_error(value, "ELF has no relocation for a negated address"));
            }
            RelocatableValue { minus: Some(_), .. } if size > 8 => {
                return Err(evaluator.create_unsupported_error(
                    value,
                    &format!("an address difference of {size} bytes exceeds the maximum of 8 bytes"),
                ));
            }
            RelocatableValue { plus: Some(plus), minus, offset: addend } => {
                let size = size.min(8) as u8;
                self.store_bytes(offset, &[0; 8][..size.into()]);
                let addend = fold::sign_extend(addend, u32::from(size) * 8) as i64;
                push_with_minimal_capacity(&mut self.fixups, Fixup { offset, size, plus, minus, addend });
            }
        }
        Ok(())
    }

    fn write_nonzero_bytes(&mut self, offset: u64, data: &[u8]) {
        if data.iter().any(|&byte| byte != 0) {
            self.store_bytes(offset, data);
        }
    }

    /// Stores `bytes` at `offset`. Successive calls must have non-decreasing offsets.
    fn store_bytes(&mut self, offset: u64, bytes: &[u8]) {
        match self.contents.chunks.last_mut() {
            Some(last) if offset <= last.get_end_offset() + MAX_STORED_GAP_BYTES => {
                let stored = last.bytes.to_mut();
                stored.resize((offset - last.offset) as usize, 0);
                stored.extend_from_slice(bytes);
            }
            _ => push_with_minimal_capacity(&mut self.contents.chunks, Chunk { offset, bytes: bytes.to_vec().into() }),
        }
    }
}

/// Returns the size of the parts of `value` that are not known to be zero. A splat is far larger than its source text.
fn count_literal_bytes(evaluator: &Evaluator, value: Value) -> u64 {
    match evaluator.body[value].op {
        Op::Zero | Op::Undef | Op::Scalar(0) => 0,
        Op::Aggregate if evaluator.types.as_vector(evaluator.body.get_type(value)).is_none() => {
            evaluator.body.get_operands(value).iter().map(|&member| count_literal_bytes(evaluator, member)).sum()
        }
        _ => evaluator.types.get_store_size(evaluator.body.get_type(value)),
    }
}

/// Reserves capacity 1 for the first `item`: most of these lists have one element, and `Vec::push` would reserve four.
fn push_with_minimal_capacity<T>(list: &mut Vec<T>, item: T) {
    list.reserve_exact(usize::from(list.is_empty()));
    list.push(item);
}
