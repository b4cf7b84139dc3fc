//! Parses a constraint string.

use super::InlineAsmError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintRole {
    Output,
    Input,
    Label,
    Clobber,
}

#[derive(Debug)]
pub struct Constraint<'a> {
    pub text: &'a str,
    pub role: ConstraintRole,
    /// The argument is the operand's address.
    pub is_indirect: bool,
    /// The output is written before the last input is read.
    pub is_early_clobber: bool,
    /// The codes of each alternative.
    pub alternatives: Vec<Vec<&'a str>>,
}

/// constraints := (constraint ("," constraint)*)?
pub fn parse_constraints(constraints: &str) -> Result<Vec<Constraint<'_>>, InlineAsmError> {
    if constraints.is_empty() {
        return Ok(Vec::new());
    }
    let create_error = |text| InlineAsmError::Invalid(format!("malformed constraint `{text}`"));
    constraints.split(',').map(|text| parse_constraint(text).ok_or_else(|| create_error(text))).collect()
}

/// constraint := ("=" | "~" | "!")? "*"? ("&" | "%")* code+ ("|" code+)*
fn parse_constraint(text: &str) -> Option<Constraint<'_>> {
    let (role, rest) = match text.split_at_checked(1)? {
        ("=", rest) => (ConstraintRole::Output, rest),
        ("~", rest) => (ConstraintRole::Clobber, rest),
        ("!", rest) => (ConstraintRole::Label, rest),
        _ => (ConstraintRole::Input, text),
    };
    let (is_indirect, rest) = rest.strip_prefix('*').map_or((false, rest), |rest| (true, rest));
    let mut codes = rest.trim_start_matches(['&', '%']);
    let is_early_clobber = rest[..rest.len() - codes.len()].contains('&');
    if codes.is_empty() || is_early_clobber && role != ConstraintRole::Output {
        return None;
    }
    let (mut alternatives, mut current) = (Vec::new(), Vec::new());
    while !codes.is_empty() {
        let next_code;
        (next_code, codes) = parse_code(codes)?;
        if next_code == "|" { alternatives.push(std::mem::take(&mut current)) } else { current.push(next_code) }
    }
    alternatives.push(current);
    Some(Constraint { text, role, is_indirect, is_early_clobber, alternatives })
}

/// code := "{" name "}" | digit+ | "^" letter letter | "@" digit letter* | letter
///
/// Returns the code and the remaining text.
fn parse_code(text: &str) -> Option<(&str, &str)> {
    match text.as_bytes()[0] {
        b'{' => text.split_at_checked(text.find('}')? + 1),
        b'0'..=b'9' => text.split_at_checked(text.bytes().take_while(u8::is_ascii_digit).count()),
        b'^' => text[1..].split_at_checked(2),
        b'@' => text.get(2..)?.split_at_checked(text.get(1..2)?.parse().ok()?),
        _ => text.split_at_checked(1),
    }
}

/// Returns the lower-case register name in a `code` such as `{rax}`.
pub fn parse_register_name(parse_code: &str) -> Option<String> {
    Some(parse_code.strip_prefix('{')?.strip_suffix('}')?.to_ascii_lowercase())
}
