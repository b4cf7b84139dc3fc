//! Classifies how a value of each type is split into ABI pieces.

use llc_ir::{Float, Type, Types};

use super::{AbiKind, CallingConventionInfo};
use crate::clif::{self, types};
use crate::repr::{self, Representation};

/// How a scalar or a vector is split into pieces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassingMode {
    Parts,
    /// The bit pattern, in the low bits of one vector register that is accessed as this type.
    Bits(clif::Type),
    /// Each lane as a scalar.
    Lanes,
    /// The parts of this vector type, which has wider lanes.
    Promoted(Type),
    /// Each lane's 64 bits, as a `double`.
    DoubleLanes,
}

/// The pieces of a value that are passed indirectly, as the address of a copy.
#[derive(Clone, Copy)]
pub struct IndirectPieces {
    pub piece_type: clif::Type,
    pub count: u32,
    /// The number of pieces in each copy.
    pub pieces_per_copy: u32,
}

#[derive(Clone, Copy)]
pub struct Classifier<'a> {
    pub types: &'a Types,
    pub convention_info: &'static CallingConventionInfo,
    /// See [`crate::features::Subtarget::vector_argument_bytes`].
    pub vector_bytes: u32,
    /// Whether a float is passed as an integer, and a vector as its lanes.
    pub is_soft_float: bool,
}

impl Classifier<'_> {
    pub fn get_passing_mode(&self, ty: Type) -> PassingMode {
        match (self.types.as_vector(ty), ty.as_float()) {
            (Some(_), _) if self.is_soft_float => PassingMode::Lanes,
            _ if self.is_soft_float => PassingMode::Parts,
            (Some((element, lanes)), _) => self.get_vector_passing_mode(element, lanes),
            (_, Some(Float::Half | Float::BFloat)) => PassingMode::Bits(types::F64),
            (_, Some(Float::Quad)) => PassingMode::Bits(types::I64X2),
            _ => PassingMode::Parts,
        }
    }

    /// Win64 passes each register-sized portion of a vector or a wide float indirectly.
    #[inline]
    pub fn get_indirect_pieces(&self, ty: Type, is_result: bool) -> Option<IndirectPieces> {
        if is_result || !self.passes_indirectly() || self.is_soft_float {
            return None;
        }
        let passed_type = match self.get_passing_mode(ty) {
            PassingMode::Promoted(promoted) => promoted,
            PassingMode::Parts => ty,
            PassingMode::Bits(types::I64X2) => {
                return Some(IndirectPieces { piece_type: types::I64X2, count: 1, pieces_per_copy: 1 });
            }
            PassingMode::Bits(_) | PassingMode::Lanes | PassingMode::DoubleLanes => return None,
        };
        match (ty.as_float(), repr::get_representation(self.types, passed_type)) {
            (Some(Float::X87), _) => Some(IndirectPieces { piece_type: types::I64, count: 2, pieces_per_copy: 2 }),
            (_, Representation::Simd { chunk, lanes }) => {
                let count = lanes.div_ceil(chunk.lane_count());
                Some(IndirectPieces { piece_type: chunk, count, pieces_per_copy: count.min(self.vector_bytes / 16) })
            }
            _ => None,
        }
    }

    /// Follows LLVM's vector type legalisation, which is the only specification of how most vector types are passed.
    fn get_vector_passing_mode(&self, element: Type, lanes: u32) -> PassingMode {
        let (is_aapcs, bits) =
            (self.convention_info.abi_kind == AbiKind::Aapcs, self.types.get_bit_width(element) as u32);
        let (is_lane, is_float) = (matches!(bits, 8 | 16 | 32 | 64), element.as_float().is_some());
        // The range of vector widths that are legal in one register.
        let (min_bits, max_bits) = (if is_aapcs { 64 } else { 128 }, 8 * self.vector_bytes);
        let promoted_lane_bits = bits.next_power_of_two().max(8);
        match lanes {
            1 if !is_aapcs && is_float && bits == 16 => PassingMode::Bits(types::I64X2),
            2..8 if !is_aapcs && is_float && bits == 16 => PassingMode::Parts,
            1 if is_aapcs && is_lane && !is_float => PassingMode::Bits(types::F64),
            _ if lanes == 1 || bits > 64 => PassingMode::Lanes,
            _ if !lanes.is_power_of_two() => match bits * lanes.next_power_of_two() {
                widened_bits if is_lane && (min_bits..=max_bits).contains(&widened_bits) => PassingMode::Parts,
                _ if is_aapcs && bits == 64 => PassingMode::DoubleLanes,
                _ => PassingMode::Lanes,
            },
            _ if is_lane && (!is_aapcs || is_float || bits * lanes >= min_bits) => PassingMode::Parts,
            _ if promoted_lane_bits * lanes <= max_bits => PassingMode::Promoted(
                self.types.get_vector_type(Type::get_int(promoted_lane_bits.max(min_bits / lanes)), lanes),
            ),
            _ => PassingMode::Lanes,
        }
    }

    /// Whether the convention passes a `byval` parameter, or any wide one, as the address of a copy.
    pub fn passes_indirectly(&self) -> bool {
        self.convention_info.abi_kind == AbiKind::Win64
    }
}
