//! The types that an intrinsic is overloaded on.

use llc_backend::call_info::OperandSpec;
use llc_ir::{Float, Type, Types};

#[derive(Clone, Copy)]
pub struct Shape {
    lane_type: Type,
    /// `None` for a scalar.
    lane_count: Option<u32>,
}

/// A bit set of shapes: for each of [`LANE_TYPES`], one bit each for the scalar, the 64-bit vector and the 128-bit
/// vector.
#[derive(Clone, Copy)]
pub struct ShapeSet(pub u32);

const HALF: Type = Type::get_float(Float::Half);
const LANE_TYPES: [Type; 8] =
    [Type::I8, Type::I16, Type::I32, Type::I64, HALF, Type::FLOAT, Type::DOUBLE, Type::get_float(Float::BFloat)];

pub const V8B: u32 = 0o2;
pub const V16B: u32 = 0o4;
pub const V4H: u32 = 0o20;
pub const V8H: u32 = 0o40;
pub const I32: u32 = 0o100;
pub const V2S: u32 = 0o200;
pub const V4S: u32 = 0o400;
pub const I64: u32 = 0o1000;
pub const V1D: u32 = 0o2000;
pub const V2D: u32 = 0o4000;
pub const F16: u32 = 0o1_0000;
pub const F32: u32 = 0o10_0000;
pub const F64: u32 = 0o100_0000;
pub const F16_VECTORS: u32 = 0o6_0000;
pub const F32_VECTORS: u32 = 0o60_0000;
pub const V1F64: u32 = 0o200_0000;
pub const V2F64: u32 = 0o400_0000;
pub const BF16_VECTORS: u32 = 0o6000_0000;

/// The shape set of an intrinsic that is not overloaded.
pub const NOT_OVERLOADED: ShapeSet = ShapeSet(V16B);

impl ShapeSet {
    pub fn iter(self) -> impl Iterator<Item = Shape> {
        (0..3 * LANE_TYPES.len()).filter(move |bit| self.0 >> bit & 1 == 1).map(|bit| {
            let scalar = Shape { lane_type: LANE_TYPES[bit / 3], lane_count: None };
            Shape { lane_count: (bit % 3 > 0).then(|| (32 << (bit % 3)) / scalar.get_lane_bits()), ..scalar }
        })
    }
}

impl Shape {
    pub fn get_lane_bits(self) -> u32 {
        self.lane_type
            .get_int_width()
            .or(self.lane_type.as_float().map(Float::get_bit_width))
            .expect("a lane is an integer or a float")
    }

    pub fn get_lane_count(self) -> u32 {
        self.lane_count.unwrap_or(1)
    }

    pub fn is_float(self) -> bool {
        !self.lane_type.is_int()
    }

    pub fn is_half(self) -> bool {
        self.lane_type == HALF
    }

    pub fn is_128_bits(self) -> bool {
        self.get_lane_count() * self.get_lane_bits() == 128
    }

    /// Returns the operand that `letter` denotes in a pattern. Only `4`, `8` and `p` are passed in general-purpose
    /// registers.
    pub fn decode_pattern_letter(self, types: &Types, letter: char) -> OperandSpec {
        let bits = self.get_lane_bits();
        let with_lane_type =
            |lane_type| self.lane_count.map_or(lane_type, |lane_count| types.get_vector_type(lane_type, lane_count));
        let make_vector =
            |lane_type, width: u32| types.get_vector_type(lane_type, width / types.get_bit_width(lane_type) as u32);
        let width = self.get_lane_count() * bits;
        OperandSpec::Value(match letter {
            // The shape's type, the integer type of the same width, and the types with double-width lanes.
            'T' => with_lane_type(self.lane_type),
            'I' => with_lane_type(Type::get_int(bits)),
            'W' => with_lane_type(Type::get_int(2 * bits)),
            'P' => make_vector(Type::get_int(2 * bits), width),
            // Vectors of the shape's total width, with `i8`, `half` or `bfloat` lanes.
            'B' => make_vector(Type::I8, width),
            'H' => make_vector(HALF, width),
            'N' => make_vector(Type::get_float(Float::BFloat), width),
            // 64-bit and 128-bit vectors of the shape's lane type.
            'D' => make_vector(self.lane_type, 64),
            'Q' => make_vector(self.lane_type, 128),
            // The lane type, and the double-width lane type. Integers are promoted to at least 32 bits.
            'E' if self.is_float() => self.lane_type,
            'E' => Type::get_int(bits.max(32)),
            'L' => Type::get_int((2 * bits).max(32)),
            'b' => make_vector(Type::I8, 128),
            'h' => make_vector(Type::I16, 64),
            's' => make_vector(Type::I32, 128),
            'd' => make_vector(Type::I64, 128),
            'f' => make_vector(Type::FLOAT, 128),
            'g' => make_vector(Type::FLOAT, 64),
            'k' => make_vector(Type::DOUBLE, 128),
            'u' => Type::FLOAT,
            'v' => Type::DOUBLE,
            'w' | '4' => Type::I32,
            'x' | '8' => Type::I64,
            '1' => Type::I1,
            'p' => Type::PTR,
            // A right or left shift amount, a lane index, and a lane index into the preceding operand.
            '>' => return OperandSpec::Immediate(Type::I32, 1..=bits),
            '<' => return OperandSpec::Immediate(Type::I32, 0..=bits - 1),
            '#' => return OperandSpec::Immediate(Type::I64, 0..=self.get_lane_count() - 1),
            '[' => return OperandSpec::Immediate(Type::I32, 0..=64 / bits - 1),
            ']' => return OperandSpec::Immediate(Type::I32, 0..=128 / bits - 1),
            // An immediate field of 1, 2, 4, 6, 7 or 16 bits.
            '?' => return OperandSpec::Immediate(Type::I32, 0..=1),
            '2' => return OperandSpec::Immediate(Type::I64, 0..=3),
            '3' => return OperandSpec::Immediate(Type::I32, 0..=3),
            'i' => return OperandSpec::Immediate(Type::I32, 0..=15),
            'r' => return OperandSpec::Immediate(Type::I64, 0..=63),
            'j' => return OperandSpec::Immediate(Type::I32, 0..=127),
            'z' => return OperandSpec::Immediate(Type::I32, 0..=0xffff),
            _ => unreachable!("unknown pattern letter `{letter}`"),
        })
    }
}
