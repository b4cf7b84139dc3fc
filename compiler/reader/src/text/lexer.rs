//! The lexer for textual IR. It stores only the current token and does not allocate.

use std::borrow::Cow;

use llc_ir::Position;
use memchr::{memchr, memmem};

use super::escapes::unescape_string;
use super::names::Name;
use super::search::{find_any_byte, find_long_name_end};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token {
    /// One of `= , * ( ) [ ] { } < > ! | :`.
    Punct(u8),
    Ellipsis,
    Keyword,
    /// `iN`, or the byte type `bN`; `Lexer::number` is the bit width.
    IntType,
    /// `ptr`
    PointerType,
    /// A decimal integer of at most 19 digits; `Lexer::number` is its magnitude.
    Integer,
    BigInteger,
    /// `1.5e3`, `0x1.8p1`, `+inf` or `-nan(0x1)`
    Float,
    /// A bit pattern such as `0x3FF0000000000000` or `0xH3C00`.
    HexFloat,
    String,
    /// `name:`, `"name":` or `5:`
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `!name`
    MetadataName,
    /// `!5`
    MetadataNumber,
    /// `#5`
    AttributeGroup,
    /// `#dbg_value`
    DebugRecord,
    /// `^5`
    Summary,
    End,
    Invalid,
}

/// The value of `Lexer::number` for a non-numeric name.
const NON_NUMERIC_NAME: u64 = u64::MAX;
const MAX_DIGIT_COUNT: usize = 19;

const KEYWORD_CLASS: u8 = 1;
const NAME_CLASS: u8 = 2;
static CHARACTER_CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 128u8 {
        if byte.is_ascii_alphanumeric() || byte == b'_' {
            classes[byte as usize] = KEYWORD_CLASS | NAME_CLASS;
        } else if matches!(byte, b'-' | b'$' | b'.') {
            classes[byte as usize] = NAME_CLASS;
        }
        byte += 1;
    }
    classes
};

#[inline]
fn is_in_class(class: u8, byte: u8) -> bool {
    CHARACTER_CLASSES[byte as usize] & class != 0
}

#[derive(Clone)]
pub struct Lexer<'a> {
    pub bytes: &'a [u8],
    pub token: Token,
    pub start: usize,
    pub end: usize,
    pub number: u64,
    /// The end offset of the previous token.
    previous_end: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(bytes: &'a [u8], position: Position) -> Self {
        let mut lexer = Self { bytes, token: Token::End, start: 0, end: 0, number: 0, previous_end: 0 };
        lexer.seek_to_offset(position.0 as usize);
        lexer
    }

    #[inline]
    pub fn seek_to_offset(&mut self, offset: usize) {
        self.end = offset;
        self.advance_token();
    }

    #[inline]
    fn get_byte(&self, offset: usize) -> u8 {
        self.bytes.get(offset).copied().unwrap_or(0)
    }

    #[inline]
    fn find_class_end(&self, class: u8, mut offset: usize) -> usize {
        while is_in_class(class, self.get_byte(offset)) {
            offset += 1;
        }
        offset
    }

    /// Returns the end offset of the comment at `offset`, or `None` if there is none or it is unterminated.
    #[inline(never)]
    pub fn find_comment_end(&self, offset: usize) -> Option<usize> {
        let rest = &self.bytes[offset..];
        match rest {
            [b';', ..] => Some(find_any_byte(self.bytes, offset, *b"\n\r").unwrap_or(self.bytes.len())),
            [b'/', b'*', content @ ..] => Some(offset + memmem::find(content, b"*/")? + 4),
            _ => None,
        }
    }

    /// Returns the start offset and the first byte of the next token.
    #[inline]
    fn skip_whitespace(&self) -> (usize, u8) {
        let mut offset = self.end;
        loop {
            match self.get_byte(offset) {
                b' ' | b'\n' | b'\t' | b'\r' => offset += 1,
                byte @ (b';' | b'/') => match self.find_comment_end(offset) {
                    Some(end) => offset = end,
                    None => return (offset, byte),
                },
                byte => return (offset, byte),
            }
        }
    }

    /// Returns the first byte of the next token without consuming it.
    #[inline]
    pub fn peek_byte(&self) -> u8 {
        self.skip_whitespace().1
    }

    pub fn advance_token(&mut self) {
        let (start, first_byte) = self.skip_whitespace();
        (self.previous_end, self.start, self.end) = (self.end, start, start + 1);
        self.token = match first_byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.lex_keyword(first_byte),
            b'%' => self.lex_name(Token::Local),
            b'=' | b',' | b'*' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'|' | b':' => {
                Token::Punct(first_byte)
            }
            b'0'..=b'9' => self.lex_number(start),
            b'@' => self.lex_name(Token::Global),
            b'!' => self.lex_metadata(),
            b'-' | b'+' if self.get_byte(start + 1).is_ascii_digit() => self.lex_number(start + 1),
            _ => self.lex_uncommon_token(first_byte),
        };
    }

    #[inline(never)]
    fn lex_uncommon_token(&mut self, first_byte: u8) -> Token {
        match first_byte {
            b'"' if self.lex_string(self.start) => {
                let is_label = self.get_byte(self.end) == b':';
                (self.end, self.number) = (self.end + usize::from(is_label), NON_NUMERIC_NAME);
                if is_label { Token::Label } else { Token::String }
            }
            b'#' if self.lex_digits(self.end) => Token::AttributeGroup,
            b'#' => {
                self.end = self.find_class_end(KEYWORD_CLASS, self.start + 1);
                Token::DebugRecord
            }
            b'^' if self.lex_digits(self.end) => Token::Summary,
            b'$' | b'.' | b'-' if self.lex_label(self.end) => Token::Label,
            b'$' => self.lex_name(Token::Comdat),
            b'+' | b'-' if matches!(self.get_byte(self.end), b'i' | b'n' | b'q' | b's') => {
                self.end = self.find_class_end(KEYWORD_CLASS, self.end);
                let payload_end = self.find_class_end(KEYWORD_CLASS, self.end + 1);
                if self.get_byte(self.end) == b'(' && self.get_byte(payload_end) == b')' {
                    self.end = payload_end + 1;
                }
                Token::Float
            }
            b'.' if self.bytes[self.start..].starts_with(b"...") => {
                self.end += 2;
                Token::Ellipsis
            }
            _ if self.start >= self.bytes.len() => {
                (self.start, self.end) = (self.bytes.len(), self.bytes.len());
                Token::End
            }
            _ => Token::Invalid,
        }
    }

    /// Consumes the remainder of a label if the name that continues at `offset` ends in a colon.
    #[inline]
    fn lex_label(&mut self, offset: usize) -> bool {
        let end = if is_in_class(NAME_CLASS, self.get_byte(offset)) {
            find_long_name_end(self.bytes, offset)
        } else {
            offset
        };
        let is_label = self.get_byte(end) == b':';
        if is_label {
            (self.end, self.number) = (end + 1, NON_NUMERIC_NAME);
        }
        is_label
    }

    #[inline]
    fn lex_keyword(&mut self, first_byte: u8) -> Token {
        let is_type = matches!(first_byte, b'i' | b'b') && self.lex_digits(self.end);
        let digits_end = self.end;
        self.end = self.find_class_end(KEYWORD_CLASS, self.end);
        if self.get_byte(self.end) != b' ' && self.lex_label(self.end) {
            Token::Label
        } else if is_type && self.end == digits_end {
            Token::IntType
        } else if self.get_text() == b"ptr" {
            Token::PointerType
        } else {
            Token::Keyword
        }
    }

    /// Consumes the digits at `start_offset` into `self.number`, saturating. Returns whether there were any.
    #[inline]
    fn lex_digits(&mut self, start_offset: usize) -> bool {
        let (mut offset, mut number) = (start_offset, 0u64);
        while let digit @ 0..=9 = self.get_byte(offset).wrapping_sub(b'0') {
            number = number.wrapping_mul(10).wrapping_add(digit.into());
            offset += 1;
        }
        self.number = if offset - start_offset > MAX_DIGIT_COUNT { NON_NUMERIC_NAME - 1 } else { number };
        self.end = offset;
        offset > start_offset
    }

    #[inline]
    fn lex_number(&mut self, digits_start: usize) -> Token {
        self.lex_digits(digits_start);
        let next = self.get_byte(self.end);
        if next == b':' && digits_start == self.start {
            self.end += 1;
            return Token::Label;
        }
        if (is_in_class(NAME_CLASS, next) || next == b':')
            && let Some(token) = self.lex_after_digits(next)
        {
            return token;
        }
        if self.end - digits_start > MAX_DIGIT_COUNT { Token::BigInteger } else { Token::Integer }
    }

    #[inline(never)]
    fn lex_after_digits(&mut self, next: u8) -> Option<Token> {
        if self.lex_label(self.end) {
            return Some(Token::Label);
        }
        let is_hexadecimal = next == b'x' && matches!(self.get_text(), b"0" | b"+0" | b"-0");
        if is_hexadecimal {
            self.end = self.find_class_end(KEYWORD_CLASS, self.end);
        }
        if self.get_byte(self.end) != b'.' {
            return is_hexadecimal.then_some(Token::HexFloat);
        }
        let (radix, exponent_letter) = if is_hexadecimal { (16, b'p') } else { (10, b'e') };
        self.end += 1;
        while char::from(self.get_byte(self.end)).is_digit(radix) {
            self.end += 1;
        }
        let exponent_start = self.end + 1 + usize::from(matches!(self.get_byte(self.end + 1), b'+' | b'-'));
        if self.get_byte(self.end).eq_ignore_ascii_case(&exponent_letter)
            && self.get_byte(exponent_start).is_ascii_digit()
        {
            self.lex_digits(exponent_start);
        }
        Some(Token::Float)
    }

    #[inline(never)]
    fn lex_string(&mut self, quote_offset: usize) -> bool {
        let length = memchr(b'"', &self.bytes[quote_offset + 1..]);
        self.end = length.map_or(self.bytes.len(), |length| quote_offset + length + 2);
        length.is_some()
    }

    #[inline]
    fn lex_name(&mut self, token: Token) -> Token {
        let start_offset = self.end;
        if self.lex_digits(start_offset) {
            return if self.number < u64::from(u32::MAX) { token } else { Token::Invalid };
        }
        self.number = NON_NUMERIC_NAME;
        if self.get_byte(start_offset) == b'"' {
            return if self.lex_string(start_offset) { token } else { Token::Invalid };
        }
        self.end = if token == Token::Local {
            self.find_class_end(NAME_CLASS, start_offset)
        } else {
            find_long_name_end(self.bytes, start_offset)
        };
        if self.end > start_offset { token } else { Token::Invalid }
    }

    #[inline]
    fn lex_metadata(&mut self) -> Token {
        // LLVM lexes `!` as a separate token, so whitespace may follow it.
        if let (digits_start, b'0'..=b'9') = self.skip_whitespace() {
            self.lex_digits(digits_start);
            return if self.number < u64::from(u32::MAX) { Token::MetadataNumber } else { Token::Invalid };
        }
        self.end = self.find_class_end(NAME_CLASS, self.end);
        while self.get_byte(self.end) == b'\\' {
            self.end = self.find_class_end(NAME_CLASS, self.end + 1);
        }
        if self.end > self.start + 1 { Token::MetadataName } else { Token::Punct(b'!') }
    }

    #[inline]
    pub fn get_position(&self) -> Position {
        Position(self.start as u32)
    }

    #[inline]
    pub fn get_text(&self) -> &'a [u8] {
        &self.bytes[self.start..self.end]
    }

    /// Returns the current keyword, or an empty slice for any other token.
    #[inline]
    pub fn get_keyword(&self) -> &'a [u8] {
        if self.token == Token::Keyword { self.get_text() } else { &[] }
    }

    #[inline]
    pub fn is_negative(&self) -> bool {
        self.get_byte(self.start) == b'-'
    }

    pub fn is_at_line_start(&self) -> bool {
        self.bytes[self.previous_end.min(self.start)..self.start].iter().any(|byte| matches!(byte, b'\n' | b'\r'))
    }

    /// Returns the input up to the end of the previous token.
    pub fn get_preceding_text(&self) -> &'a [u8] {
        &self.bytes[..self.previous_end.min(self.start)]
    }

    pub fn is_preceded_by(&self, punct: u8) -> bool {
        self.get_preceding_text().last() == Some(&punct)
    }

    /// Returns the name of the current label, local, global or comdat token.
    #[inline]
    pub fn get_name(&self) -> Name<'a> {
        if self.number < u64::from(u32::MAX) {
            Name::Number(self.number as u32)
        } else {
            Name::Text(self.get_unescaped_name())
        }
    }

    /// Returns the current name, unescaped and without its sigil, colon and quotes.
    #[inline]
    pub fn get_unescaped_name(&self) -> Cow<'a, [u8]> {
        let text = self.get_text();
        match if self.token == Token::Label { &text[..text.len() - 1] } else { &text[1..] } {
            [b'"', content @ .., b'"'] => unescape_string(content),
            unquoted => Cow::Borrowed(unquoted),
        }
    }
}
