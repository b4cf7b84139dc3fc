//! Fix-it hints for syntax from other languages that is invalid in LLVM IR.

use llc_ir::Diagnostic;

use super::lexer::{Lexer, Token};

const INSTRUCTION_HINTS: &[(&str, &str)] = &[
    ("div idiv", "divide with `sdiv`, `udiv` or `fdiv`"),
    ("rem mod", "take the remainder with `srem`, `urem` or `frem`"),
    ("shr sar", "shift right with `lshr` or `ashr`"),
    ("neg", "negate an integer with `sub` from 0, and a float with `fneg`"),
    ("not", "invert with `xor` and -1"),
    ("cmp", "compare with `icmp` or `fcmp`"),
    ("jmp jump goto", "write `br label %target`"),
    ("return", "write `ret`"),
    ("gep", "write `getelementptr`"),
    ("mov move copy", COPY_HINT),
];

const TYPE_HINTS: &[(&str, &str)] = &[
    ("bool", "write `i1`"),
    ("char byte short int long unsigned", "an integer type is named by its width in bits, as in `i32`"),
    ("u8 u16 u32 u64 u128", "integer types have no sign; instructions such as `udiv` and `zext` do"),
    ("f16 f32 f64 f128", "the floating-point types are `half`, `float`, `double` and `fp128`"),
    ("pointer string", "write `ptr`"),
];

const COPY_HINT: &str = "no instruction copies a value; use the value itself wherever the copy would be used";

fn find_hint(table: &[(&str, &'static str)], keyword: &[u8]) -> Option<&'static str> {
    table
        .iter()
        .find(|(keywords, _)| keywords.split(' ').any(|candidate| candidate.as_bytes() == keyword))
        .map(|entry| entry.1)
}

/// Fix-it hints for an unexpected current token.
impl Lexer<'_> {
    fn is_at_value(&self) -> bool {
        matches!(self.token, Token::Local | Token::Global | Token::Integer | Token::Float | Token::HexFloat)
    }

    fn is_at_type(&self) -> bool {
        matches!(self.token, Token::IntType | Token::PointerType) || matches!(self.get_keyword(), b"float" | b"double")
    }

    pub fn add_comment_hint(&self, error: Box<Diagnostic>) -> Box<Diagnostic> {
        let is_comment = matches!(self.bytes[self.start..], [b'/', b'/', ..] | [b'#', b' ', ..]);
        error.with_optional_help(is_comment.then_some("a comment starts with `;`"))
    }

    pub fn add_instruction_hint(&self, error: Box<Diagnostic>) -> Box<Diagnostic> {
        let is_copy = self.is_preceded_by(b'=') && (self.is_at_value() || self.is_at_type());
        error.with_optional_help(is_copy.then_some(COPY_HINT).or(find_hint(INSTRUCTION_HINTS, self.get_keyword())))
    }

    pub fn add_type_hint(&self, error: Box<Diagnostic>) -> Box<Diagnostic> {
        let hint = match self.get_keyword() {
            _ if self.get_preceding_text().ends_with(b"ret") && self.is_at_line_start() => {
                Some("without a result, write `ret void`")
            }
            b"null" | b"true" | b"false" => Some("write the value's type before it"),
            _ if self.is_at_value() && self.token != Token::Local => Some("write the value's type before it"),
            keyword => find_hint(TYPE_HINTS, keyword),
        };
        error.with_optional_help(hint)
    }

    pub fn add_value_hint(&self, error: Box<Diagnostic>) -> Box<Diagnostic> {
        match self.token {
            _ if self.is_at_type() => {
                error.with_help("operands of the same type share one type annotation, as in `i32 %a, %b`")
            }
            Token::String => error.with_help("a string is an array of `i8`, written as `c\"text\\00\"`"),
            _ if error.help.is_some() => error,
            _ => self.add_name_hint(error),
        }
    }

    pub fn add_name_hint(&self, error: Box<Diagnostic>) -> Box<Diagnostic> {
        let lacks_sigil = self.token == Token::Keyword;
        error.with_optional_help(lacks_sigil.then_some("a local name starts with `%`, and a global one with `@`"))
    }

    /// `first_prefix` and `second_prefix` are the predicate prefixes: `s` and `u` for `icmp`, `o` and `u` for `fcmp`.
    pub fn add_predicate_hint(
        &self,
        error: Box<Diagnostic>,
        [first_prefix, second_prefix]: [char; 2],
    ) -> Box<Diagnostic> {
        let relation = ["lt", "le", "gt", "ge", "eq", "ne"]
            .into_iter()
            .find(|relation| self.get_keyword().ends_with(relation.as_bytes()));
        error.with_optional_help(relation.map(|relation| match (relation, first_prefix) {
            ("eq" | "ne", 's') => format!("write `{relation}`"),
            _ => format!("write `{first_prefix}{relation}` or `{second_prefix}{relation}`"),
        }))
    }
}
