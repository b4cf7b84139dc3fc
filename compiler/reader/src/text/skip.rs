//! Skips tokens, bracketed groups, types and constants without parsing them.

use llc_ir::{Diagnostic, Position, Result};
use memchr::{memchr, memmem};

use super::lexer::{Lexer, Token};
use super::search::find_any_byte;

impl Lexer<'_> {
    /// Whether the current token starts a top-level entity or is the end of the input.
    pub fn is_at_entity(&self) -> bool {
        use Token::*;
        match self.token {
            End => true,
            Global | Local | Comdat | MetadataName | MetadataNumber | Summary => self.peek_byte() == b'=',
            Keyword => match self.get_text() {
                b"target" => self.peek_byte() != b'(',
                b"define" | b"declare" | b"attributes" | b"module" | b"source_filename" | b"deplibs" => true,
                keyword => keyword.starts_with(b"uselistorder"),
            },
            _ => false,
        }
    }

    /// Skips one token, or a group from its opening bracket to the matching closing bracket.
    #[inline]
    pub fn skip_token_tree(&mut self) -> Result<()> {
        let (open, close) = match self.token {
            Token::Punct(b'(') => (b'(', b')'),
            Token::Punct(b'[') => (b'[', b']'),
            Token::Punct(b'{') => (b'{', b'}'),
            Token::Punct(b'<') => (b'<', b'>'),
            Token::Invalid | Token::End => {
                return Err(self.diagnose_unterminated_string(self.create_expected_error("a token of LLVM IR")));
            }
            _ => {
                self.advance_token();
                return Ok(());
            }
        };
        let end = self
            .find_group_end(open, close)
            .ok_or_else(|| self.diagnose_unterminated_string(self.create_unclosed_bracket_error()))?;
        self.seek_to_offset(end);
        Ok(())
    }

    /// Skips a bracketed group that must start with `open`.
    pub fn skip_group(&mut self, open: u8) -> Result<()> {
        if self.is_at_punct(open) { self.skip_token_tree() } else { self.expect_punct(open) }
    }

    fn find_group_end(&self, open: u8, close: u8) -> Option<usize> {
        let (mut offset, mut depth) = (self.end, 1usize);
        loop {
            offset = find_any_byte(self.bytes, offset, [open, close, b'"', b';', b'/'])?;
            match self.bytes[offset] {
                b'"' => offset += memchr(b'"', &self.bytes[offset + 1..])? + 2,
                b'/' if self.bytes.get(offset + 1) != Some(&b'*') => offset += 1,
                b';' | b'/' => offset = self.find_comment_end(offset)?,
                bracket => {
                    (offset, depth) = (offset + 1, if bracket == open { depth + 1 } else { depth - 1 });
                    if depth == 0 {
                        return Some(offset);
                    }
                }
            }
        }
    }

    #[cold]
    fn create_unclosed_bracket_error(&self) -> Box<Diagnostic> {
        let error = self.create_error(format!("unclosed {}", self.quote_token()));
        match memmem::find(&self.bytes[self.end..], b"\ndefine ") {
            Some(line_end) => {
                error.with_label(Position((self.end + line_end + 1) as u32), "expected the closing bracket before this")
            }
            None => error,
        }
    }

    /// Reports the first multi-line string as the cause of `error`, because a missing quote inverts all later string
    /// boundaries.
    #[cold]
    fn diagnose_unterminated_string(&self, error: Box<Diagnostic>) -> Box<Diagnostic> {
        let mut lexer = Lexer::new(self.bytes, Position(0));
        while lexer.token != Token::End && !lexer.get_text().contains(&b'\n') {
            lexer.advance_token();
        }
        match memchr(b'"', lexer.get_text()).map(|quote| Position((lexer.start + quote) as u32)) {
            Some(quote) if quote != error.position => {
                Diagnostic::new_invalid(quote, "unterminated string: no closing quote on this line")
                    .with_label(error.position, error.message)
            }
            _ => error,
        }
    }

    pub fn skip_type(&mut self) -> Result<()> {
        self.skip_token_tree()?;
        while self.is_at_punct(b'*') || self.is_at_punct(b'(') || self.get_keyword() == b"addrspace" {
            self.skip_token_tree()?;
        }
        Ok(())
    }

    pub fn skip_constant(&mut self) -> Result<()> {
        if self.is_at_entity() || self.is_at_punct(b',') {
            return Err(self.create_expected_error("a constant"));
        }
        while self.token == Token::Keyword {
            let keyword = self.get_keyword();
            self.advance_token();
            if keyword == b"inrange" {
                self.skip_token_tree()?;
            } else if self.is_at_entity()
                || !matches!(self.token, Token::Keyword | Token::String | Token::Global | Token::Punct(b'('))
                || is_single_token_constant(keyword)
            {
                return Ok(());
            }
        }
        self.skip_token_tree()
    }
}

fn is_single_token_constant(keyword: &[u8]) -> bool {
    matches!(keyword, b"null" | b"true" | b"false" | b"undef" | b"poison" | b"zeroinitializer" | b"none")
        || matches!(keyword, [b'u' | b's' | b'f', b'0', b'x', ..])
}
