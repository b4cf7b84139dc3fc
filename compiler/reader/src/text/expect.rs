//! Consumes expected tokens and builds "expected X, found Y" diagnostics.

use std::borrow::Cow;

use llc_ir::{Diagnostic, Position, Result};

use super::escapes::unescape_string;
use super::lexer::{Lexer, Token};

impl<'a> Lexer<'a> {
    #[inline]
    pub fn is_at_punct(&self, punct: u8) -> bool {
        self.token == Token::Punct(punct)
    }

    #[inline]
    pub fn consume_if(&mut self, condition: bool) -> bool {
        if condition {
            self.advance_token();
        }
        condition
    }

    #[inline]
    pub fn consume_punct(&mut self, punct: u8) -> bool {
        self.consume_if(self.is_at_punct(punct))
    }

    #[inline]
    pub fn consume_keyword(&mut self, keyword: &str) -> bool {
        self.consume_if(self.token == Token::Keyword && self.get_text() == keyword.as_bytes())
    }

    /// Consumes the current keyword if `lookup` returns a value for it.
    #[inline]
    pub fn consume_mapped_keyword<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let found = if self.token == Token::Keyword { lookup(self.get_text()) } else { None };
        self.consume_if(found.is_some());
        found
    }

    pub fn expect_mapped_keyword<T>(
        &mut self,
        description: &str,
        lookup: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<T> {
        self.consume_mapped_keyword(lookup).ok_or_else(|| self.create_expected_error(description))
    }

    /// Consumes a comma, unless a metadata attachment follows it.
    #[inline]
    pub fn consume_operand_comma(&mut self) -> bool {
        self.consume_if(self.is_at_punct(b',') && self.peek_byte() != b'!')
    }

    #[inline]
    pub fn expect_punct(&mut self, punct: u8) -> Result<()> {
        if self.consume_punct(punct) { Ok(()) } else { Err(self.create_expected_text_error(&[punct])) }
    }

    #[inline]
    pub fn expect_keyword(&mut self, keyword: &str) -> Result<()> {
        if self.consume_keyword(keyword) { Ok(()) } else { Err(self.create_expected_text_error(keyword.as_bytes())) }
    }

    #[inline]
    pub fn require_token(&self, token: Token, description: &str) -> Result<()> {
        if self.token == token { Ok(()) } else { Err(self.create_expected_error(description)) }
    }

    #[inline]
    pub fn parse_u64(&mut self) -> Result<u64> {
        let number = match self.token {
            Token::Integer if !self.is_negative() => Some(self.number),
            Token::BigInteger => self.parse_token_text(),
            _ => None,
        };
        self.consume_if(number.is_some());
        number.ok_or_else(|| self.create_expected_error("an unsigned integer of at most 64 bits"))
    }

    pub fn parse_u32(&mut self) -> Result<u32> {
        let position = self.get_position();
        let number = self.parse_u64()?;
        number
            .try_into()
            .map_err(|_| Diagnostic::new_invalid(position, format!("integer {number} must fit in 32 bits")))
    }

    pub fn parse_token_text<T: std::str::FromStr>(&self) -> Option<T> {
        str::from_utf8(self.get_text()).ok()?.parse().ok()
    }

    /// Consumes a string literal and returns its content without decoding escape sequences.
    pub fn parse_raw_string(&mut self) -> Result<&'a [u8]> {
        self.require_token(Token::String, "a string")?;
        let content = &self.bytes[self.start + 1..self.end - 1];
        self.advance_token();
        Ok(content)
    }

    pub fn parse_string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.parse_raw_string().map(unescape_string)
    }

    pub fn parse_utf8_string(&mut self) -> Result<Box<str>> {
        Ok(String::from_utf8_lossy(&self.parse_string()?).into())
    }

    #[cold]
    pub fn create_error(&self, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::new_invalid(self.get_position(), message)
    }

    #[cold]
    fn create_expected_text_error(&self, text: &[u8]) -> Box<Diagnostic> {
        self.create_expected_error(&format!("`{}`", String::from_utf8_lossy(text)))
    }

    #[cold]
    pub fn create_expected_error(&self, description: &str) -> Box<Diagnostic> {
        let found = match (self.token, self.get_text()) {
            (Token::End, _) => "the end of the input".into(),
            (Token::Invalid, [b'"', ..] | [_, b'"', ..]) => "an unterminated string".into(),
            (Token::Invalid, &[byte]) if !byte.is_ascii_graphic() => return self.create_invalid_character_error(),
            _ => self.quote_token(),
        };
        let error = self.add_comment_hint(self.create_error(format!("expected {description}, found {found}")));
        if description.starts_with('`') { self.with_previous_line_label(error) } else { error }
    }

    /// Labels the end of the previous line if the current token starts a line, because the missing token often belongs
    /// there.
    #[cold]
    pub fn with_previous_line_label(&self, error: Box<Diagnostic>) -> Box<Diagnostic> {
        match self.get_preceding_text().len().checked_sub(1).filter(|_| self.is_at_line_start()) {
            Some(last_offset) => {
                error.with_label(Position(last_offset as u32), "the expected token may be missing after this")
            }
            None => error,
        }
    }

    #[cold]
    fn create_invalid_character_error(&self) -> Box<Diagnostic> {
        let rest = self.bytes[self.start..].utf8_chunks().next().map_or("", |chunk| chunk.valid());
        let found = match rest.chars().next() {
            Some(character) => format!("the character U+{:04X}", u32::from(character)),
            None => format!("the byte 0x{:02X}", self.bytes[self.start]),
        };
        self.create_error(format!("{found} is valid only in a comment or a quoted string"))
            .with_help("a name with such characters is written as `%\"name\"` or `@\"name\"`")
    }

    /// Formats the first line of the current token for a diagnostic, truncated to `MAX_QUOTED_BYTES`.
    #[cold]
    pub fn quote_token(&self) -> String {
        const MAX_QUOTED_BYTES: usize = 200;
        let line = self.get_text().split(|byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let excerpt = &line[..line.len().min(MAX_QUOTED_BYTES)];
        format!(
            "`{}{}`",
            String::from_utf8_lossy(excerpt),
            if excerpt.len() < self.get_text().len() { "..." } else { "" }
        )
    }
}
