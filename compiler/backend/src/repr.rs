//! The representation of a value of any IR type as Cranelift values, its *parts*.
//!
//! The bits above an integer's width are always zero. The lanes past a vector's length are undefined.

use llc_ir::{Compound, Float, Type, Types};
use smallvec::SmallVec;

use crate::clif::{self, types};

pub type Parts = SmallVec<clif::Value, 4>;

/// A larger struct or array is represented in memory.
const MAX_SPLIT_AGGREGATE_BYTES: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Representation {
    /// One part. `half` and `bfloat` are represented as their bit patterns.
    Scalar(clif::Type),
    /// An integer of more than 64 bits, or the bits of an `x86_fp80` or `fp128`, as `i64`s, least significant first.
    Limbs(u32),
    /// 128-bit chunks of type `chunk`. An `i1` lane is all zeros or all ones, and is widened so that the lanes fill one
    /// chunk.
    Simd { chunk: clif::Type, lanes: u32 },
    /// A scalarised vector, which has one lane or an element type that is no SIMD lane type: the parts of each lane, in
    /// order.
    Lanes { element: Type, lanes: u32 },
    /// The parts of each member, in order.
    Members,
    /// The address of an immutable copy.
    Memory,
    /// No parts.
    Empty,
}

/// Selects the representation of the types of a module in one function.
#[derive(Clone, Copy)]
pub struct TypeMapping<'a> {
    pub types: &'a Types,
    /// Whether there are no floating-point or vector registers. A float is then its bits, and a vector its lanes.
    pub is_soft_float: bool,
}

impl<'a> From<&'a Types> for TypeMapping<'a> {
    fn from(types: &'a Types) -> Self {
        Self { types, is_soft_float: false }
    }
}

#[inline]
pub fn get_representation<'a>(mapping: impl Into<TypeMapping<'a>>, ty: Type) -> Representation {
    match ty {
        Type::PTR | Type::I64 => Representation::Scalar(types::I64),
        Type::I32 => Representation::Scalar(types::I32),
        _ => compute_representation(mapping.into(), ty),
    }
}

fn compute_representation(TypeMapping { types, is_soft_float }: TypeMapping, ty: Type) -> Representation {
    match (ty.as_float(), types.get_compound(ty)) {
        (Some(Float::Single), _) if !is_soft_float => Representation::Scalar(types::F32),
        (Some(Float::Double), _) if !is_soft_float => Representation::Scalar(types::F64),
        _ if ty.is_scalar() => match types.get_bit_width(ty) as u32 {
            bits @ ..=64 => Representation::Scalar(get_container_type(bits)),
            bits => Representation::Limbs(bits.div_ceil(64)),
        },
        (_, Some(&Compound::Vector { element, lanes })) => match get_representation(types, element) {
            _ if lanes == 1 || is_soft_float => Representation::Lanes { element, lanes },
            _ if element == Type::I1 => Representation::Simd {
                chunk: get_chunk_type(get_container_type(128 / lanes.min(16).next_power_of_two())),
                lanes,
            },
            Representation::Scalar(lane) if u64::from(lane.bits()) == types.get_bit_width(element) => {
                Representation::Simd { chunk: get_chunk_type(lane), lanes }
            }
            _ => Representation::Lanes { element, lanes },
        },
        _ => match types.get_store_size(ty) {
            0 => Representation::Empty,
            1..=MAX_SPLIT_AGGREGATE_BYTES => Representation::Members,
            _ => Representation::Memory,
        },
    }
}

/// Returns the narrowest Cranelift integer type of at least `bits` bits. `bits` is at most 64.
pub fn get_container_type(bits: u32) -> clif::Type {
    match bits {
        ..=8 => types::I8,
        9..=16 => types::I16,
        17..=32 => types::I32,
        _ => types::I64,
    }
}

/// Returns the 128-bit vector type with lane type `lane`.
pub fn get_chunk_type(lane: clif::Type) -> clif::Type {
    lane.by(128 / lane.bits()).expect("the lane width divides 128 bits")
}

/// Splits `size` bytes into the largest non-overlapping accesses. Yields the offset and integer type of each.
pub fn split_into_accesses(size: u64) -> impl Iterator<Item = (u64, clif::Type)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let access_size = 1 << (size - offset).min(8).checked_ilog2()?;
        offset += access_size;
        Some((offset - access_size, get_container_type(8 * access_size as u32)))
    })
}

/// Yields the type and offset of each member of the struct or array `ty`.
pub fn iter_members(types: &Types, ty: Type) -> impl Iterator<Item = (Type, u64)> {
    let count = if types.get_store_size(ty) == 0 { 0 } else { types.get_member_count(ty) };
    (0..count).filter_map(move |index| types.get_member(ty, index))
}

/// Calls `visit` with the type of each part, in order.
pub fn for_each_part<'a>(mapping: impl Into<TypeMapping<'a>>, ty: Type, visit: &mut impl FnMut(clif::Type)) {
    let mapping = mapping.into();
    match get_representation(mapping, ty) {
        Representation::Scalar(scalar_type) => visit(scalar_type),
        Representation::Memory => visit(types::I64),
        Representation::Limbs(count) => (0..count).for_each(|_| visit(types::I64)),
        Representation::Simd { chunk, lanes } => (0..lanes.div_ceil(chunk.lane_count())).for_each(|_| visit(chunk)),
        Representation::Lanes { element, lanes } => (0..lanes).for_each(|_| for_each_part(mapping, element, visit)),
        Representation::Members => {
            iter_members(mapping.types, ty).for_each(|(member, _)| for_each_part(mapping, member, visit))
        }
        Representation::Empty => {}
    }
}

pub fn count_parts(mapping: TypeMapping, ty: Type) -> usize {
    let mut count = 0;
    for_each_part(mapping, ty, &mut |_| count += 1);
    count
}
