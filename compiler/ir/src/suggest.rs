//! Typo correction: suggests names by edit distance.

use crate::Diagnostic;

/// Bounds the cost of the edit distance, which is the product of the two name lengths.
const MAX_NAME_LENGTH: usize = 200;

/// Adds a help message to `error` with the candidate nearest to `name`, if one is within the maximum edit distance.
#[cold]
pub fn with_suggestion<T: AsRef<[u8]>>(
    error: Box<Diagnostic>,
    prefix: &str,
    name: &[u8],
    candidates: impl IntoIterator<Item = T>,
) -> Box<Diagnostic> {
    match find_nearest_name(name, candidates) {
        Some(candidate) => error.with_help(format!("did you mean `{prefix}{candidate}`?")),
        None => error,
    }
}

/// Returns the candidate nearest to `name`, if one is within the maximum edit distance.
#[cold]
pub fn find_nearest_name<T: AsRef<[u8]>>(name: &[u8], candidates: impl IntoIterator<Item = T>) -> Option<String> {
    if name.len() > MAX_NAME_LENGTH {
        return None;
    }
    let max_distance = (name.len() / 3).clamp(1, 3);
    let name = String::from_utf8_lossy(name);
    let nearest = candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(name.len()) <= max_distance)
        .map(|candidate| String::from_utf8_lossy(candidate.as_ref()).into_owned())
        .map(|candidate| (strsim::osa_distance(&name, &candidate), candidate))
        .filter(|&(distance, _)| (1..=max_distance).contains(&distance) && distance < name.len())
        .min();
    nearest.map(|(_, candidate)| candidate)
}

/// Returns the first candidate at edit distance 1 from `name`: one substitution, deletion, insertion or transposition.
#[cold]
pub fn find_typo_correction<'c>(name: &[u8], mut candidates: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    let name = String::from_utf8_lossy(name);
    candidates
        .find(|candidate| candidate.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(&name, candidate) == 1)
}
