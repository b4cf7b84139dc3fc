//! Formats differences as sentences.

use std::fmt::{self, Display};

use llc_ir::escape_unprintable;

use super::{Change, Difference, MEMBER_KIND, MemberDifference};

/// The number of differing byte ranges, and of differing relocations, that are listed for one symbol or section.
const MAX_LISTED_RANGE_COUNT: usize = 4;
/// The shortest run of printable characters for which bytes are shown as text.
const MIN_TEXT_LENGTH: usize = 4;

/// Displays one line per difference, but only the first few and a count for the contents of each symbol or section.
pub fn format_differences(differences: &[MemberDifference]) -> impl Display {
    let is_same_group = |first: &MemberDifference, second: &MemberDifference| {
        (&first.member, &first.entry) == (&second.member, &second.entry)
            && get_content_kind(&first.change).is_some_and(|kind| get_content_kind(&second.change) == Some(kind))
    };
    fmt::from_fn(move |out| {
        for group in differences.chunk_by(is_same_group) {
            group.iter().take(MAX_LISTED_RANGE_COUNT).try_for_each(|difference| writeln!(out, "{difference}"))?;
            if let Some(kind) = get_content_kind(&group[0].change).filter(|_| group.len() > MAX_LISTED_RANGE_COUNT) {
                let (subject, omitted_count) = (format_subject(&group[0]), group.len() - MAX_LISTED_RANGE_COUNT);
                writeln!(
                    out,
                    "{}: {} {kind} differ; {omitted_count} not shown",
                    escape_unprintable(&subject),
                    group.len()
                )?;
            }
        }
        Ok(())
    })
}

fn get_content_kind(change: &Change) -> Option<&'static str> {
    match change {
        Change::Changed { property, .. } if property.starts_with("bytes at ") => Some("byte ranges"),
        Change::Changed { property, .. } if property.starts_with("relocation at ") => Some("relocations"),
        _ => None,
    }
}

fn format_subject(MemberDifference { member, entry, .. }: &MemberDifference) -> String {
    match entry {
        None => format!("{MEMBER_KIND} {member}"),
        Some((kind, name)) if member.is_empty() => format!("{kind} {name}"),
        Some((kind, name)) => format!("{member}: {kind} {name}"),
    }
}

impl Display for MemberDifference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_sentence(out, &format_subject(self), &self.change)
    }
}

impl Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write_sentence(out, &format!("{} {}", self.kind, self.name), &self.change)
    }
}

fn write_sentence(out: &mut fmt::Formatter, subject: &str, change: &Change) -> fmt::Result {
    let sentence = match change {
        Change::Removed => format!("{subject} is only in the first"),
        Change::Added => format!("{subject} is only in the second"),
        Change::Changed { property, old, new } => {
            let values = [old.as_deref(), new.as_deref()];
            let [old, new] = if property.starts_with("bytes at ") {
                format_byte_rows(values)
            } else {
                values.map(|value| value.unwrap_or("absent").into())
            };
            format!("{subject}: {property} was {old}, is now {new}")
        }
    };
    write!(out, "{}", escape_unprintable(&sentence))
}

/// Formats two rows of hexadecimal digits, as quoted strings if both are text.
fn format_byte_rows(rows: [Option<&str>; 2]) -> [String; 2] {
    let texts = rows.map(|row| decode_text(row.unwrap_or_default()));
    let has_word = |text: &String| text.split('\0').any(|string| string.len() >= MIN_TEXT_LENGTH);
    let is_text = texts.iter().all(Option::is_some) && texts.iter().flatten().any(has_word);
    std::array::from_fn(|index| match (rows[index], &texts[index]) {
        (None, _) => "zero".into(),
        (_, Some(text)) if is_text => format!("{text:?}"),
        (Some(digits), _) => digits.into(),
    })
}

fn decode_text(digits: &str) -> Option<String> {
    let bytes = (0..digits.len()).step_by(2).map(|start| u8::from_str_radix(digits.get(start..start + 2)?, 16).ok());
    let text = String::from_utf8(bytes.collect::<Option<_>>()?).ok()?;
    text.chars().all(|character| !character.is_control() || "\0\t\n\r".contains(character)).then_some(text)
}
