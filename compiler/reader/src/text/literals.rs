//! Parses integer and floating-point literals.

use llc_ir::{Float, Result, Type};

use super::BodyParser;
use super::lexer::Token;
use crate::floats::{self, LiteralError};
use crate::ir_builder::Constant;
use crate::limits;

impl BodyParser<'_, '_> {
    /// Parses an integer literal and truncates it to the width of `ty`, as LLVM does.
    #[inline]
    pub fn parse_integer(&mut self, ty: Type) -> Result<Constant> {
        let width = ty.get_int_width().ok_or_else(|| self.create_constant_type_error("an integer", ty))?;
        let constant = if self.token == Token::Integer {
            let is_negative = self.is_negative() && self.number != 0;
            let (limb, fill) = if is_negative { (self.number.wrapping_neg(), u64::MAX) } else { (self.number, 0) };
            self.builder.build_scalar_from_limbs(ty, &[limb], fill)?
        } else {
            let limbs =
                parse_wide_integer(self.get_text(), width).ok_or_else(|| self.create_expected_error("an integer"))?;
            self.builder.build_scalar_from_limbs(ty, &limbs, 0)?
        };
        self.advance_token();
        Ok(constant)
    }

    pub fn parse_float(&mut self, ty: Type) -> Result<Constant> {
        let format = ty.as_float().ok_or_else(|| self.create_constant_type_error("a floating-point number", ty))?;
        let bits =
            if self.token == Token::Float { self.evaluate_float(format) } else { self.decode_bit_pattern(format) }?;
        self.advance_token();
        self.builder.build_scalar_from_limbs(ty, &[bits as u64, (bits >> 64) as u64], 0)
    }

    fn evaluate_float(&self, format: Float) -> Result<u128> {
        limits::MAX_FLOAT_LITERAL_BYTES.check_value(self.get_text().len() as u64, self.get_position())?;
        let text = str::from_utf8(self.get_text()).expect("a floating-point token is ASCII");
        floats::parse_literal(text, format).map_err(|error| {
            let create_range_error =
                |verb| self.create_error(format!("{} {verb} `{}`", self.quote_token(), format.get_name()));
            match error {
                LiteralError::Malformed => self.create_expected_error("a floating-point number"),
                LiteralError::Overflow => create_range_error("overflows").with_help("write `+inf` or `-inf`"),
                LiteralError::Underflow => create_range_error("underflows").with_help("write `0.0`"),
            }
        })
    }

    fn decode_bit_pattern(&self, format: Float) -> Result<u128> {
        let parse_digits = |digits| {
            let bits = str::from_utf8(digits).ok().and_then(floats::parse_hexadecimal);
            bits.ok_or_else(|| self.create_expected_error("a floating-point number"))
        };
        let (digit_count, type_name) = (format.get_bit_width() as usize / 4, format.get_name());
        match (self.get_text(), format) {
            ([b'f', b'0', b'x', digits @ ..], _) if digits.len() == digit_count => parse_digits(digits),
            ([b'f', ..], _) => Err(self.create_error(format!(
                "an `f0x` literal of type `{type_name}` must have {digit_count} hexadecimal digits"
            ))),
            ([b'0', b'x', b'H', digits @ ..], Float::Half)
            | ([b'0', b'x', b'R', digits @ ..], Float::BFloat)
            | ([b'0', b'x', b'K', digits @ ..], Float::X87) => parse_digits(digits),
            // The low half is written first.
            ([b'0', b'x', b'L', digits @ ..], Float::Quad) => Ok(match digits.split_at_checked(16) {
                Some((low, [])) => parse_digits(low)?,
                Some((low, high)) => parse_digits(low)? | parse_digits(high)? << 64,
                None => parse_digits(digits)? << 64,
            }),
            ([b'0', b'x', b'H' | b'R' | b'K' | b'L' | b'M', ..], _) => {
                Err(self.create_constant_type_error("this format", Type::get_float(format)))
            }
            ([b'0', b'x', digits @ ..], _) => u64::try_from(parse_digits(digits)?)
                .ok()
                .and_then(|bits| floats::from_double(f64::from_bits(bits), format))
                .ok_or_else(|| {
                    self.create_error(format!("{} is not exactly representable as `{type_name}`", self.quote_token()))
                        .with_help(format!("`0x` gives the bits of a `double`, and `f0x` those of a `{type_name}`"))
                }),
            _ => Err(self.create_error("a hexadecimal bit pattern cannot have a sign")),
        }
    }
}

/// Parses a decimal, `u0x` or `s0x` integer into enough two's complement limbs for `width` bits.
fn parse_wide_integer(text: &[u8], width: u32) -> Option<Vec<u64>> {
    let (digits, radix) = match text {
        [_, b'0', b'x', digits @ ..] => (digits, 16),
        [b'-' | b'+', digits @ ..] | digits => (digits, 10),
    };
    let mut limbs = vec![0u64; width.div_ceil(64) as usize];
    // In both radices, digits before the last `width` contribute multiples of 2^`width` and can be ignored.
    let digits = &digits[digits.len().saturating_sub(width as usize)..];
    for chunk in digits.chunks(15) {
        let mut carry = u128::from(u64::from_str_radix(str::from_utf8(chunk).ok()?, radix).ok()?);
        for limb in &mut limbs {
            carry += u128::from(*limb) * u128::from(radix).pow(chunk.len() as u32);
            (*limb, carry) = (carry as u64, carry >> 64);
        }
    }
    if text[0] == b'-' {
        let mut borrow = false;
        for limb in &mut limbs {
            (*limb, borrow) = 0u64.borrowing_sub(*limb, borrow);
        }
    } else if let (b's', Some(top_index)) = (text[0], limbs.iter().rposition(|&limb| limb != 0)) {
        // LLVM treats the most significant set bit as the sign bit.
        limbs[top_index] |= u64::MAX << limbs[top_index].ilog2();
        limbs[top_index + 1..].fill(u64::MAX);
    }
    (!digits.is_empty()).then_some(limbs)
}
