//! IR types and generators of boundary values.

use std::fmt;

use fastrand::Rng;

use crate::random::choose_item;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Int(u32),
    Float(FloatFormat),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatFormat {
    pub name: &'static str,
    exponent_bits: u32,
    /// Includes the explicit integer bit of `x86_fp80`.
    fraction_bits: u32,
}

pub const HALF: Lane = create_float_lane("half", 5, 10);
pub const BFLOAT: Lane = create_float_lane("bfloat", 8, 7);
pub const FLOAT: Lane = create_float_lane("float", 8, 23);
pub const DOUBLE: Lane = create_float_lane("double", 11, 52);
pub const X87: Lane = create_float_lane("x86_fp80", 15, 64);
pub const QUAD: Lane = create_float_lane("fp128", 15, 112);

const fn create_float_lane(name: &'static str, exponent_bits: u32, fraction_bits: u32) -> Lane {
    Lane::Float(FloatFormat { name, exponent_bits, fraction_bits })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ty {
    pub lane: Lane,
    /// `None` for a scalar.
    pub lane_count: Option<u32>,
}

impl Lane {
    pub fn to_scalar(self) -> Ty {
        Ty { lane: self, lane_count: None }
    }

    pub fn to_vector(self, lane_count: u32) -> Ty {
        Ty { lane: self, lane_count: Some(lane_count) }
    }

    pub fn get_bit_width(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => 1 + format.exponent_bits + format.fraction_bits,
        }
    }

    /// Returns the integer type that stores this type in memory without padding bits.
    pub fn get_storage_type(self) -> Self {
        Self::Int(self.get_bit_width().next_power_of_two().max(8))
    }

    /// Returns the bytes of a random value of the storage type.
    fn generate_sample(self, rng: &mut Rng) -> Vec<u8> {
        let byte_count = self.get_storage_type().get_bit_width() as usize / 8;
        match self {
            Self::Int(bits) => generate_int_sample(rng, bits, byte_count),
            Self::Float(format) => format.generate_sample(rng).to_le_bytes()[..byte_count].to_vec(),
        }
    }
}

/// Generates small integers, range boundaries, contiguous bit masks and random bit patterns.
fn generate_int_sample(rng: &mut Rng, bits: u32, byte_count: usize) -> Vec<u8> {
    let mut bytes = vec![0; byte_count];
    let mut set_bit = |bit: u32, value: bool| bytes[bit as usize / 8] |= u8::from(value) << (bit % 8);
    let boundary_bit = rng.u32(..bits);
    match rng.u8(..8) {
        0 => {}
        1 => set_bit(bits - 1, true),
        2 => set_bit(boundary_bit, true),
        3 => (0..boundary_bit).for_each(|bit| set_bit(bit, true)),
        4 => (0..rng.u32(1..8).min(bits)).for_each(|bit| set_bit(bit, rng.bool())),
        5 => (0..boundary_bit).for_each(|bit| set_bit(bit, rng.bool())),
        _ => (0..bits).for_each(|bit| set_bit(bit, rng.bool())),
    }
    let inversion_mask = if rng.u8(..3) == 0 { 0xff } else { 0 };
    bytes.iter().map(|byte| byte ^ inversion_mask).collect()
}

impl FloatFormat {
    /// Returns the encoding of `2 ^ power`, or of infinity on overflow.
    pub fn encode_power_of_two(self, power: u32) -> u128 {
        let max_exponent = (1 << self.exponent_bits) - 1;
        let exponent = (max_exponent / 2 + u128::from(power)).min(max_exponent);
        exponent << self.fraction_bits | u128::from(self.fraction_bits == 64) << 63
    }

    /// Generates zeros, subnormals, rounding ties, integer range boundaries, infinities, quiet NaNs and random values.
    fn generate_sample(self, rng: &mut Rng) -> u128 {
        let has_explicit_integer_bit = self.fraction_bits == 64;
        let fraction_bits = self.fraction_bits - u32::from(has_explicit_integer_bit);
        let (max_exponent, fraction_mask) = ((1 << self.exponent_bits) - 1, (1 << fraction_bits) - 1);
        let bias = max_exponent / 2;
        let exponent: u128 = match rng.u8(..12) {
            0 => 0,
            1 => max_exponent,
            2 => choose_item(rng, &[1, max_exponent - 1]),
            3 => rng.u128(..max_exponent),
            4 | 5 => {
                (bias + choose_item(rng, &[7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127])).min(max_exponent - 1)
            }
            _ => bias + rng.u128(..9) - 3,
        };
        let mut fraction: u128 = match rng.u8(..6) {
            0 | 1 => 0,
            2 => fraction_mask,
            3 => rng.u128(..8) << (fraction_bits - 3),
            _ => rng.u128(..=fraction_mask),
        };
        if exponent == max_exponent && fraction != 0 {
            fraction |= 1 << (fraction_bits - 1);
        }
        let integer_bit = u128::from(has_explicit_integer_bit && exponent != 0) << fraction_bits;
        (u128::from(rng.bool()) << self.exponent_bits | exponent) << self.fraction_bits | integer_bit | fraction
    }
}

impl Ty {
    /// Returns the type with the same lane count and element type `lane`.
    pub fn with_lane(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }

    pub fn get_lane_count(self) -> u32 {
        self.lane_count.unwrap_or(1)
    }

    pub fn get_bit_width(self) -> u32 {
        self.get_lane_count() * self.lane.get_bit_width()
    }

    pub fn is_float(self) -> bool {
        matches!(self.lane, Lane::Float(_))
    }

    pub fn as_int(self) -> Self {
        self.with_lane(Lane::Int(self.lane.get_bit_width()))
    }

    pub fn get_storage_type(self) -> Self {
        self.with_lane(self.lane.get_storage_type())
    }

    pub fn generate_sample(self, rng: &mut Rng) -> Vec<u8> {
        (0..self.get_lane_count()).flat_map(|_| self.lane.generate_sample(rng)).collect()
    }

    /// Returns a random constant of this type, which must have integer lanes.
    pub fn generate_constant(self, rng: &mut Rng) -> String {
        let format_literal = |mut bytes: Vec<u8>| {
            for bit in self.lane.get_bit_width() as usize..8 * bytes.len() {
                bytes[bit / 8] &= !(1 << (bit % 8));
            }
            bytes.iter().rev().fold(String::from("u0x"), |text, byte| format!("{text}{byte:02X}"))
        };
        self.format_constant((0..self.get_lane_count()).map(|_| format_literal(self.lane.generate_sample(rng))))
    }

    /// Returns a constant with `literal` in every lane.
    pub fn format_splat(self, literal: impl fmt::Display) -> String {
        self.format_constant((0..self.get_lane_count()).map(|_| literal.to_string()))
    }

    pub fn format_constant(self, mut lanes: impl Iterator<Item = String>) -> String {
        if self.lane_count.is_none() {
            return lanes.next().expect("a scalar constant requires one lane value");
        }
        format!("<{}>", lanes.map(|lane| format!("{} {lane}", self.lane)).collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for Lane {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(formatter, "i{bits}"),
            Self::Float(format) => formatter.write_str(format.name),
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.lane_count {
            Some(lane_count) => write!(formatter, "<{lane_count} x {}>", self.lane),
            None => self.lane.fmt(formatter),
        }
    }
}

/// A scalar, a vector or an aggregate.
#[derive(Clone)]
pub enum TypeTree {
    Leaf(Ty),
    Struct(Vec<TypeTree>),
    Array(Box<TypeTree>, usize),
}

impl TypeTree {
    /// Returns the type and `insertvalue` index list of each leaf.
    pub fn get_leaves(&self) -> Vec<(Ty, String)> {
        let members = match self {
            Self::Leaf(ty) => return vec![(*ty, String::new())],
            Self::Struct(fields) => fields.iter().collect(),
            Self::Array(element, length) => vec![&**element; *length],
        };
        let prefix_paths = |(index, member): (usize, &TypeTree)| {
            member.get_leaves().into_iter().map(move |(ty, path)| (ty, format!(", {index}{path}")))
        };
        members.into_iter().enumerate().flat_map(prefix_paths).collect()
    }
}

impl fmt::Display for TypeTree {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Leaf(ty) => ty.fmt(formatter),
            Self::Struct(fields) => {
                write!(formatter, "{{{}}}", fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
            Self::Array(element, length) => write!(formatter, "[{length} x {element}]"),
        }
    }
}
