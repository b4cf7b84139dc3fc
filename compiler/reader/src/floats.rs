//! Conversions of floating-point constants, represented as bit patterns.

use llc_ir::fold::sign_extend;
use llc_ir::{CastOp, Float, Type};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

/// Evaluates `$body` with `$format` bound to the soft-float type for `$float`.
macro_rules! with_format {
    ($float:expr, $format:ident => $body:expr) => {
        with_format!($float, $format => $body,
            Half Half, BFloat BFloat, Single Single, Double Double, X87 X87DoubleExtended, Quad Quad)
    };
    ($float:expr, $format:ident => $body:expr, $($variant:ident $software:ident),*) => {
        match $float {
            $(Float::$variant => {
                type $format = $software;
                $body
            })*
        }
    };
}

/// Extends `bits` from the format `from` to quadruple precision, which is always exact.
fn extend_to_quad(from: Float, bits: u128) -> Quad {
    with_format!(from, Format => Format::from_bits(bits).convert(&mut false).value)
}

/// Rounds `value` to the nearest value of the format `to`. Returns its bits and whether it is exact.
fn round_from_quad(value: Quad, to: Float) -> (u128, bool) {
    let mut loses_information = false;
    let bits = with_format!(to, Format => {
        FloatConvert::<Format>::convert(value, &mut loses_information).value.to_bits()
    });
    (bits, !loses_information)
}

pub enum LiteralError {
    Malformed,
    Overflow,
    /// A non-zero value rounds to zero.
    Underflow,
}

pub fn parse_hexadecimal(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 32)
}

/// Rounds a decimal or hexadecimal literal once, to the nearest value of `format`. Also parses infinities and NaNs.
pub fn parse_literal(text: &str, format: Float) -> Result<u128, LiteralError> {
    let magnitude = text.trim_start_matches(['+', '-']);
    let sign_bit = u128::from(text.starts_with('-')) << (format.get_bit_width() - 1);
    if !magnitude.starts_with(|first: char| first.is_ascii_digit()) {
        return parse_non_finite(magnitude, format).map(|bits| bits | sign_bit).ok_or(LiteralError::Malformed);
    }
    // The standard library is much faster. Up to LLVM 22, a `double` literal may overflow or underflow.
    match format {
        Float::Double if let Ok(value) = text.parse::<f64>() => return Ok(value.to_bits().into()),
        Float::Single
            if let Ok(value) = text.parse::<f32>()
                && value.is_normal() =>
        {
            return Ok(value.to_bits().into());
        }
        _ => {}
    }
    with_format!(format, Format => {
        let result = Format::from_str_r(magnitude, Round::NearestTiesToEven).map_err(|_| LiteralError::Malformed)?;
        match result.value {
            value if value.is_infinite() => Err(LiteralError::Overflow),
            value if value.is_zero() && result.status != Status::OK => Err(LiteralError::Underflow),
            value => Ok(value.to_bits() | sign_bit),
        }
    })
}

/// non-finite := "inf" | "qnan" | ("nan" | "snan") "(0x" payload ")"
fn parse_non_finite(text: &str, format: Float) -> Option<u128> {
    let (name, payload) = match text.split_once("(0x") {
        Some((name, rest)) => (name, Some(parse_hexadecimal(rest.strip_suffix(')')?)?)),
        None => (text, None),
    };
    Some(with_format!(format, Format => match (name, payload) {
        ("inf", None) => Format::INFINITY,
        ("qnan", None) | ("nan", Some(_)) => Format::qnan(payload),
        ("snan", Some(_)) => Format::snan(payload),
        _ => return None,
    }.to_bits()))
}

/// Converts `value` to the format `to`. Returns `None` if the conversion is inexact.
pub fn from_double(value: f64, to: Float) -> Option<u128> {
    let bits = value.to_bits();
    match to {
        Float::Double => Some(bits.into()),
        Float::Single if f64::from(value as f32) == value => Some((value as f32).to_bits().into()),
        // A conversion would make a signalling NaN quiet.
        Float::Half | Float::BFloat | Float::Single if value.is_nan() => {
            let dropped_bit_count = Float::Double.get_significand_width() - to.get_significand_width();
            let magnitude = bits >> dropped_bit_count & ((1 << (to.get_bit_width() - 1)) - 1);
            (bits.trailing_zeros() >= dropped_bit_count)
                .then_some((bits >> 63 << (to.get_bit_width() - 1) | magnitude).into())
        }
        _ => Some(round_from_quad(extend_to_quad(Float::Double, bits.into()), to))
            .filter(|result| result.1)
            .map(|result| result.0),
    }
}

/// Constant-folds a cast to or from a floating-point type. `from` and `to` are at most 128 bits wide.
pub fn fold_cast(op: CastOp, bits: u128, from: Type, to: Type) -> Option<u128> {
    let in_range = |status: Status| !status.contains(Status::INVALID_OP);
    match op {
        CastOp::FPExt | CastOp::FPTrunc => {
            Some(round_from_quad(extend_to_quad(from.as_float()?, bits), to.as_float()?).0)
        }
        CastOp::UIToFP => Some(with_format!(to.as_float()?, Format => Format::from_u128(bits).value.to_bits())),
        CastOp::SIToFP => {
            let signed = sign_extend(bits, from.get_int_width()?);
            Some(with_format!(to.as_float()?, Format => Format::from_i128(signed).value.to_bits()))
        }
        CastOp::FPToUI => {
            let result = extend_to_quad(from.as_float()?, bits).to_u128(to.get_int_width()? as usize);
            in_range(result.status).then_some(result.value)
        }
        CastOp::FPToSI => {
            let result = extend_to_quad(from.as_float()?, bits).to_i128(to.get_int_width()? as usize);
            in_range(result.status).then_some(result.value as u128)
        }
        _ => None,
    }
}
