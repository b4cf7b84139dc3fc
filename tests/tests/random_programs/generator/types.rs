//! Random IR types and constants.

use std::fmt::{self, Display};

use fastrand::Rng;

use super::{choose_item, join_with_commas};

#[derive(Clone, PartialEq, Eq)]
pub enum Type {
    Int(u32),
    Float(u32),
    Vector(u32, Box<Type>),
    Array(u32, Box<Type>),
    Struct(Vec<Type>),
}

pub const BOOL: Type = Type::Int(1);
pub const I32: Type = Type::Int(32);
pub const I64: Type = Type::Int(64);

impl Type {
    pub fn generate_random(rng: &mut Rng) -> Self {
        match rng.u32(..12) {
            0 => Self::Struct((0..rng.u32(1..5)).map(|_| Self::generate_random(rng)).collect()),
            1 => Self::Array(choose_item(rng, &[1, 2, 3, 4, 18]), Self::generate_scalar(rng).into()),
            2..=4 => {
                let lane = Some(Self::generate_scalar(rng)).filter(|lane| lane.get_bit_width() <= 64).unwrap_or(I32);
                let register_lane_count = (128 / lane.get_bit_width()).min(16);
                Self::Vector(choose_item(rng, &[1, 2, 3, 4, 8, register_lane_count, register_lane_count]), lane.into())
            }
            _ => Self::generate_scalar(rng),
        }
    }

    fn generate_scalar(rng: &mut Rng) -> Self {
        match rng.u32(..10) {
            0 | 1 => Self::Float(choose_item(rng, &[32, 64])),
            2 | 3 => Self::Int(choose_item(rng, &[1, 3, 7, 13, 24, 31, 33, 48, 63, 65, 96, 128, 128, 200])),
            _ => Self::Int(choose_item(rng, &[8, 16, 32, 64])),
        }
    }

    pub fn get_lane_type(&self) -> &Self {
        if let Self::Vector(_, lane) = self { lane } else { self }
    }

    /// Returns `lane` if `self` is a scalar, otherwise a vector of `lane` with the same lane count.
    pub fn with_lane(&self, lane: Self) -> Self {
        if let Self::Vector(count, _) = self { Self::Vector(*count, lane.into()) } else { lane }
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    /// Returns the types of the vector lanes, array elements or struct fields.
    pub fn get_member_types(&self) -> Vec<Self> {
        match self {
            Self::Int(_) | Self::Float(_) => Vec::new(),
            Self::Vector(count, member) | Self::Array(count, member) => vec![(**member).clone(); *count as usize],
            Self::Struct(fields) => fields.clone(),
        }
    }

    /// Returns the size in bits, excluding padding.
    pub fn get_bit_width(&self) -> u32 {
        match self {
            Self::Int(bits) | Self::Float(bits) => *bits,
            _ => self.get_member_types().iter().map(Self::get_bit_width).sum(),
        }
    }

    /// Returns whether a store of this type defines every bit in its range, so that a load of another type is defined.
    pub fn is_padding_free(&self) -> bool {
        match self {
            Self::Struct(_) => false,
            Self::Array(_, element) => element.is_padding_free() && element.get_bit_width().is_power_of_two(),
            Self::Vector(_, lane) => lane.is_padding_free(),
            _ => self.get_bit_width().is_multiple_of(8),
        }
    }

    pub fn generate_constant(&self, rng: &mut Rng) -> String {
        let is_splat = rng.bool();
        let mut format_members = || {
            join_with_commas(
                self.get_member_types().iter().map(|member| format!("{member} {}", member.generate_constant(rng))),
            )
        };
        match self {
            Self::Array(..) => format!("[{}]", format_members()),
            Self::Struct(_) => format!("{{{}}}", format_members()),
            Self::Vector(_, lane) if is_splat => self.format_splat(lane.generate_constant(rng)),
            Self::Vector(..) => format!("<{}>", format_members()),
            Self::Float(_) => {
                let small_value = f64::from(rng.i16(..)) / 8.0;
                let value = choose_item(
                    rng,
                    &[0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NAN, small_value, small_value, small_value],
                );
                format!("0x{:016X}", value.to_bits())
            }
            Self::Int(bits) => {
                let bits = (*bits).min(128);
                let (power, sign, random_value) = (1i128 << rng.u32(..bits), 1i128 << (bits - 1), rng.i128(..));
                let boundary_values = [power, power.wrapping_sub(1), power.wrapping_neg(), sign, sign.wrapping_sub(1)];
                let boundary_value = choose_item(rng, &boundary_values);
                let value = choose_item(
                    rng,
                    &[0, 1, -1, random_value % 8, random_value % 300, boundary_value, boundary_value, random_value],
                );
                (value << (128 - bits) >> (128 - bits)).to_string()
            }
        }
    }

    pub fn format_splat(&self, lane: impl Display) -> String {
        if let Self::Vector(_, ty) = self { format!("splat ({ty} {lane})") } else { lane.to_string() }
    }
}

impl Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(formatter, "i{bits}"),
            Self::Float(bits) => formatter.write_str(if *bits == 32 { "float" } else { "double" }),
            Self::Vector(count, lane) => write!(formatter, "<{count} x {lane}>"),
            Self::Array(count, element) => write!(formatter, "[{count} x {element}]"),
            Self::Struct(fields) => write!(formatter, "{{{}}}", join_with_commas(fields)),
        }
    }
}
