//! Parses a template and substitutes its operands.

use super::operand::Statement;
use super::{AsmSyntax, InlineAsmError};
use crate::RegSet;

/// Instructions with implicit register outputs, whose clobbers are often undeclared.
const IMPLICIT_CLOBBERS: [(&str, &str); 4] =
    [("syscall", "rax rcx r11"), ("cpuid", "rax rbx rcx rdx"), ("rdtsc", "rax rdx"), ("rdtscp", "rax rcx rdx")];

pub struct Template<'a> {
    fragments: Vec<Fragment<'a>>,
    is_intel: bool,
}

enum Fragment<'a> {
    Text(&'a [u8]),
    Operand { index: usize, modifier: Option<char> },
    UniqueId,
    CommentPrefix,
}

impl<'a> Template<'a> {
    /// template := (text | "$$" | "$(" | "$|" | "$)" | "$" digit+ | "${" reference "}")*
    ///
    /// `$(a$|b$)` expands to `a` in the AT&T dialect and to `b` in the Intel dialect.
    pub fn parse_template(mut rest: &'a [u8], is_intel: bool) -> Result<Self, InlineAsmError> {
        let (mut fragments, mut variant) = (Vec::new(), None);
        while !rest.is_empty() {
            let (fragment, length) = match (rest, variant) {
                ([b'$', b'$', ..], _) => ((!is_intel).then_some(Fragment::Text(b"$")), 2),
                ([b'$', b'|', ..], None) => (Some(Fragment::Text(b"|")), 2),
                ([b'$', b')', ..], None) => (Some(Fragment::Text(b"}")), 2),
                ([b'$', b'(', ..], None) | ([b'$', b'|' | b')', ..], Some(_)) => {
                    variant = (rest[1] != b')').then(|| variant.map_or(0, |variant| variant + 1));
                    (None, 2)
                }
                ([b'$', after @ ..], _) => {
                    let (fragment, length) =
                        parse_substitution(after).ok_or_else(|| create_substitution_error(rest))?;
                    (Some(fragment), length + 1)
                }
                _ => {
                    let length = rest.iter().take_while(|&&byte| byte != b'$').count();
                    (Some(Fragment::Text(&rest[..length])), length)
                }
            };
            fragments.extend(fragment.filter(|_| variant.is_none_or(|variant| variant == usize::from(is_intel))));
            rest = &rest[length..];
        }
        Ok(Self { fragments, is_intel })
    }

    pub fn references_operand(&self, operand_index: usize) -> bool {
        self.fragments
            .iter()
            .any(|fragment| matches!(*fragment, Fragment::Operand { index, .. } if index == operand_index))
    }

    /// Returns the registers that the template text uses. A label or a comment may cause a false positive.
    pub fn collect_named_registers(&self, syntax: &dyn AsmSyntax) -> RegSet {
        let mut registers = RegSet::EMPTY;
        for fragment in &self.fragments {
            let Fragment::Text(text) = fragment else { continue };
            let text = String::from_utf8_lossy(text).to_ascii_lowercase();
            for token in text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_') {
                let names = IMPLICIT_CLOBBERS.iter().find(|entry| entry.0 == token).map_or(token, |entry| entry.1);
                names
                    .split(' ')
                    .filter_map(|name| syntax.parse_register(name))
                    .for_each(|register| registers.insert(register));
            }
        }
        registers
    }

    pub fn expand_operands(&self, syntax: &dyn AsmSyntax, statement: &Statement) -> Result<Vec<u8>, InlineAsmError> {
        let mut text = Vec::new();
        for fragment in &self.fragments {
            match *fragment {
                Fragment::Text(literal) => text.extend(literal),
                Fragment::UniqueId => text.extend(statement.id.to_string().bytes()),
                Fragment::CommentPrefix => text.extend(b"//"),
                Fragment::Operand { index, modifier } => {
                    let location = statement.get_operand_location(index)?;
                    let operand_text = syntax.format_operand(&location, modifier, self.is_intel).ok_or_else(|| {
                        let modifier = modifier.map(|letter| format!(" with the modifier `{letter}`"));
                        let modifier = modifier.unwrap_or_default();
                        InlineAsmError::Invalid(format!(
                            "operand {index} of the inline assembly cannot be formatted{modifier}"
                        ))
                    })?;
                    text.extend(operand_text.bytes());
                }
            }
        }
        Ok(text)
    }
}

/// reference := digit+ (":" letter)? | ":uid" | ":comment" | ":private"
///
/// Parses the `text` after a `$`, and returns the fragment and its length.
fn parse_substitution(text: &[u8]) -> Option<(Fragment<'static>, usize)> {
    let (reference, length) = match text {
        [b'{', contents @ ..] => {
            let end = contents.iter().position(|&byte| byte == b'}')?;
            (&contents[..end], end + 2)
        }
        _ => {
            let end = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (&text[..end], end)
        }
    };
    let parse_operand = |digits: &[u8], modifier| {
        Some(Fragment::Operand { index: str::from_utf8(digits).ok()?.parse().ok()?, modifier })
    };
    let fragment = match reference {
        b":uid" => Fragment::UniqueId,
        b":comment" => Fragment::CommentPrefix,
        b":private" => Fragment::Text(b".L"),
        [digits @ .., b':', letter] => parse_operand(digits, Some(char::from(*letter)))?,
        digits => parse_operand(digits, None)?,
    };
    Some((fragment, length))
}

fn create_substitution_error(rest: &[u8]) -> InlineAsmError {
    let token = rest.split(|byte| byte.is_ascii_whitespace() || *byte == b',').next().unwrap_or(rest);
    InlineAsmError::Invalid(format!(
        "invalid operand reference `{}` in inline assembly; escape a dollar sign as `$$`",
        token.escape_ascii()
    ))
}
