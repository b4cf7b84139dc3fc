//! Converts vector instruction syntax that only LLVM's assembler accepts to GNU syntax: Apple's `add.4s v0, v1, v2`,
//! and `mov v0.4s, v1.4s`.

use llc_backend::asm::split_statements;

/// Moves the arrangement specifier from each mnemonic to its register operands. `text` must not contain comments.
///
/// A widening or narrowing instruction gets the same arrangement on every operand, which the assembler then rejects.
pub fn convert_to_gnu_syntax(text: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(text.len());
    for statement in split_statements(text) {
        match str::from_utf8(statement)
            .ok()
            .and_then(|text| convert_apple_statement(text).or_else(|| convert_vector_move(text)))
        {
            Some(converted) => output.extend(converted.bytes()),
            None => output.extend(statement),
        }
    }
    output
}

fn is_separator(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !"._$".contains(character)
}

/// GNU's assembler accepts a vector `mov` only with a byte arrangement.
fn to_byte_arrangement(arrangement: &str) -> Option<&'static str> {
    match arrangement {
        "8h" | "4s" | "2d" => Some("16b"),
        "4h" | "2s" | "1d" => Some("8b"),
        _ => None,
    }
}

fn convert_vector_move(statement: &str) -> Option<String> {
    let (labels, instruction) = statement.split_at(statement.rfind(':').map_or(0, |colon| colon + 1));
    let (mnemonic, operands) = instruction.trim_start().split_once([' ', '\t'])?;
    if !mnemonic.eq_ignore_ascii_case("mov") || statement.contains('"') {
        return None;
    }
    let (destination, source) = operands.split_once(',')?;
    let (source, suffix) = source.split_at(source.trim_end_matches(is_separator).len());
    let ((destination, arrangement), (source, source_arrangement)) =
        (destination.trim().split_once('.')?, source.trim().split_once('.')?);
    let byte_arrangement = to_byte_arrangement(&arrangement.to_ascii_lowercase())
        .filter(|_| arrangement.eq_ignore_ascii_case(source_arrangement))?;
    Some(format!("{labels}mov {destination}.{byte_arrangement}, {source}.{byte_arrangement}{suffix}"))
}

fn convert_apple_statement(statement: &str) -> Option<String> {
    let (labels, instruction) = statement.split_at(statement.rfind(':').map_or(0, |colon| colon + 1));
    let (token, operands) = instruction.trim_start().split_once([' ', '\t'])?;
    let (mnemonic, arrangement) = token.split_once('.').filter(|_| !statement.contains(['"', '=']))?;
    let arrangement = match (mnemonic, arrangement) {
        ("mov", _) if let Some(byte_arrangement) = to_byte_arrangement(arrangement) => byte_arrangement,
        (_, "16b" | "8b" | "8h" | "4h" | "4s" | "2s" | "2d" | "1d" | "b" | "h" | "s" | "d") => arrangement,
        _ => return None,
    };
    // These hash instructions take their state in `q` registers.
    let mut q_register_count = if matches!(mnemonic, "sha256h" | "sha256h2" | "sha512h" | "sha512h2") { 2 } else { 0 };
    let mut converted = format!("{labels}{mnemonic} ");
    for operand_text in operands.split_inclusive(is_separator) {
        let (token, separator) = operand_text.split_at(operand_text.trim_end_matches(is_separator).len());
        match token.split_at_checked(1).filter(|(_, number)| number.parse::<u8>().is_ok()) {
            Some(("v" | "q", number)) if q_register_count > 0 => {
                q_register_count -= 1;
                converted.extend(["q", number, separator]);
            }
            Some(("v", _)) => converted.extend([token, ".", arrangement, separator]),
            _ => converted.push_str(operand_text),
        }
    }
    (!mnemonic.is_empty()).then_some(converted)
}

#[cfg(test)]
mod tests {
    use super::convert_to_gnu_syntax;

    #[test]
    fn converts_only_llvm_specific_syntax() {
        let converted_cases = [
            ("1: add.4s v0, v1, v2\n", "1:add v0.4s, v1.4s, v2.4s\n"),
            ("mov.4s v0, v9; mov.s w0, v1[1]", "mov v0.16b, v9.16b;mov w0, v1.s[1]"),
            ("2: mov v0.4s, v9.4s\nMOV v1.2S,v2.2S", "2:mov v0.16b, v9.16b\nmov v1.8b, v2.8b"),
            ("ld1.2d {v0, v1}, [x0]", "ld1 {v0.2d, v1.2d}, [x0]"),
            ("sha256h.4s v1, q2, v3", "sha256h q1, q2, v3.4s"),
        ];
        let unchanged_cases =
            ["add v0.4s, v1.4s, v2.4s", "mov v0.s[1], v1.s[0]", "b.hs v0", ".ascii \"; add.4s v0\"", "size.b = v1"]
                .map(|text| (text, text));
        for (text, expected) in converted_cases.into_iter().chain(unchanged_cases) {
            assert_eq!(String::from_utf8_lossy(&convert_to_gnu_syntax(text.as_bytes())), expected);
        }
    }
}
