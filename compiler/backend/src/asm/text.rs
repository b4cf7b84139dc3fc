//! Text-level processing of assembly source.

/// Removes comments and preserves newlines. LLVM's assembler accepts more comment syntaxes than GNU's.
pub fn strip_comments(mut rest: &[u8], comment_prefix: &str) -> Vec<u8> {
    let mut text = Vec::with_capacity(rest.len());
    let mut starts_statement = true;
    while let Some(&first) = rest.first() {
        let length;
        if rest.starts_with(b"//") || rest.starts_with(comment_prefix.as_bytes()) || first == b'#' && starts_statement {
            length = rest.iter().take_while(|&&byte| byte != b'\n').count();
        } else if let Some(contents) = rest.strip_prefix(b"/*") {
            let Some(end) = contents.windows(2).position(|pair| pair == b"*/") else {
                // The assembler reports the unterminated comment.
                text.extend(rest);
                break;
            };
            length = end + 4;
            text.push(b' ');
            text.extend(contents[..end].iter().filter(|&&byte| byte == b'\n'));
        } else {
            length = get_token_length(rest);
            text.extend(&rest[..length]);
            starts_statement = matches!(first, b'\n' | b';') || starts_statement && first.is_ascii_whitespace();
        }
        rest = &rest[length..];
    }
    text
}

/// Splits comment-free text after each newline and each `;`.
pub fn split_statements(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let mut end = 0;
        while rest.get(end).is_some_and(|byte| !matches!(byte, b'\n' | b';')) {
            end += get_token_length(&rest[end..]);
        }
        rest.split_off(..rest.len().min(end + 1)).filter(|statement| !statement.is_empty())
    })
}

/// Returns the length of the string literal, character literal or single byte at the start of `text`.
fn get_token_length(text: &[u8]) -> usize {
    match text {
        [b'"', ..] => {
            let mut end = 1;
            while text.get(end).is_some_and(|&byte| byte != b'"') {
                end += if text[end] == b'\\' { 2 } else { 1 };
            }
            text.len().min(end + 1)
        }
        [b'\'', b'\\', _, b'\'', ..] => 4,
        [b'\'', _, b'\'', ..] => 3,
        _ => 1,
    }
}

/// Converts Intel syntax that only LLVM accepts to GNU syntax: MASM integer literals, such as `0ffh` and `101b`, and a
/// prefix such as `{vex}` with no following space.
pub fn convert_intel_to_gnu(source: &[u8]) -> Vec<u8> {
    let is_label = |name: &[u8]| {
        let mut labels = split_statements(source).filter_map(|statement| statement.trim_ascii().strip_prefix(name));
        labels.any(|rest| rest.starts_with(b":"))
    };
    let (mut text, mut rest) = (Vec::with_capacity(source.len()), source);
    while !rest.is_empty() {
        let identifier_length =
            rest.iter().take_while(|&byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte)).count();
        let token;
        (token, rest) = rest.split_at(identifier_length.max(get_token_length(rest)));
        match token {
            [digits @ .., b'h' | b'H'] if token[0].is_ascii_digit() && digits.iter().all(u8::is_ascii_hexdigit) => {
                text.extend([b"0x", digits].concat())
            }
            // A single digit is treated as a local label, which an earlier statement may have defined.
            [digits @ .., b'b' | b'B']
                if digits.len() > 1 && digits.iter().all(|digit| b"01".contains(digit)) && !is_label(digits) =>
            {
                text.extend([b"0b", digits].concat())
            }
            b"}" if rest.first().is_some_and(u8::is_ascii_alphabetic) => text.extend(b"} "),
            _ => text.extend(token),
        }
    }
    text
}

pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|&byte| byte.is_ascii_whitespace() || byte == b';')
}

/// Finds an instruction that exits the enclosing function: one that no label definition, call, stack access or link
/// register use precedes.
pub fn find_function_exit(text: &[u8]) -> Option<&'static str> {
    const EXIT_MNEMONICS: [&str; 4] = ["ret", "retq", "leave", "leaveq"];
    const FRAME_SETUP_PREFIXES: [&str; 8] = ["call", "push", "bl", "sp", "rsp", "rbp", "lr", "x30"];
    let text = text.to_ascii_lowercase();
    for statement in text.split(|byte| matches!(byte, b'\n' | b';')).map(<[u8]>::trim_ascii) {
        if let Some(instruction) = EXIT_MNEMONICS.iter().find(|name| name.as_bytes() == statement) {
            return Some(instruction);
        }
        let mut tokens = statement.split(|byte| !byte.is_ascii_alphanumeric());
        if statement.contains(&b':')
            || tokens.any(|token| FRAME_SETUP_PREFIXES.iter().any(|name| token.starts_with(name.as_bytes())))
        {
            break;
        }
    }
    None
}

/// Formats `name + offset`. `name` is quoted only if necessary, since a template may concatenate it into a longer name.
pub fn format_symbol_expression(name: &[u8], offset: i64) -> Option<String> {
    let name = str::from_utf8(name).ok().filter(|name| !name.contains(char::is_control))?;
    let is_identifier = name.starts_with(|first: char| !first.is_ascii_digit() && first != '$')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$'));
    let name =
        if is_identifier { name.into() } else { format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\"")) };
    Some(if offset == 0 { name } else { format!("{name}{offset:+}") })
}

/// Whether the assembler may put a subsection or a literal pool after the last instruction of `text`.
pub fn may_append_data(text: &[u8]) -> bool {
    let has_literal = |statement: &[u8]| statement.contains(&b',') && statement.contains(&b'=');
    text.windows(11).any(|window| window == b".subsection") || split_statements(text).any(has_literal)
}
