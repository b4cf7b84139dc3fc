//! The summaries of the members of an archive or a directory.

use std::fmt;

use rayon::prelude::*;

use super::diff::{diff_properties, pair_by_key};
use super::summary::write_record;
use super::{Change, Detail, Entry, Fact, Kind, Summary, demangle_text, is_elf};

/// The kind of the record that starts a member in a saved summary.
pub const MEMBER_KIND: &str = "member";

/// The summaries of several files. A lone ELF file is one member with an empty path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SummarySet {
    /// Sorted by path.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub path: String,
    /// The properties of a member that is not an ELF file.
    pub properties: Vec<Fact>,
    pub summary: Summary,
}

/// One difference between two summary sets. `Display` formats it as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberDifference {
    pub member: String,
    /// The kind and name of the entry that changed, or `None` if `change` applies to the member itself.
    pub entry: Option<(Kind, String)>,
    pub change: Change,
}

impl Member {
    /// Summarises an ELF file. Any other file is described by its size and checksum.
    pub fn from_bytes(path: &str, bytes: &[u8], detail: Detail) -> Result<Self, String> {
        if !is_elf(bytes) {
            return Ok(Self::from_property(path, "contents", &format_checksum(bytes)));
        }
        Ok(Self { path: path.into(), properties: Vec::new(), summary: Summary::of(bytes, detail)? })
    }

    pub fn from_property(path: &str, name: &str, value: &str) -> Self {
        Self {
            path: path.into(),
            properties: vec![(name.into(), value.into())],
            summary: Summary { entries: Vec::new() },
        }
    }
}

pub(super) fn format_checksum(bytes: &[u8]) -> String {
    format!("{} bytes, CRC-32 {:08x}", bytes.len(), crc32fast::hash(bytes))
}

impl SummarySet {
    /// Returns the differences from `self` to `new`. An added or removed member is followed by the symbols that it
    /// exports.
    pub fn find_differences(&self, new: &Self) -> Vec<MemberDifference> {
        let pairs = Vec::from_iter(pair_by_key([&self.members, &new.members], |member| &member.path));
        pairs.into_par_iter().flat_map_iter(|(path, pair)| diff_members(path, pair)).collect()
    }

    /// Removes the members, groups, sections and symbols whose names satisfy `is_ignored`. It is also called without
    /// the ordinal of a duplicate, without a symbol version, and with only the file name of a member.
    pub fn remove_names(&mut self, is_ignored: impl Fn(&str) -> bool + Sync) {
        let is_name_ignored = |name: &str| {
            is_ignored(name)
                || [" #", "@"]
                    .iter()
                    .any(|separator| name.split_once(separator).is_some_and(|parts| is_ignored(parts.0)))
        };
        self.members.retain(|Member { path, .. }| {
            let file_name = path.strip_suffix(')').unwrap_or(path).rsplit(['/', '(']).next().unwrap_or(path);
            let archive_path = path.split('(').next().unwrap_or(path);
            matches!(&**path, "" | ".") || ![path, file_name, archive_path].into_iter().any(is_name_ignored)
        });
        self.members.par_iter_mut().for_each(|member| {
            member.summary.entries.retain(|entry| entry.kind == Kind::Machine || !is_name_ignored(&entry.name))
        });
    }

    pub fn demangle_names(&mut self) {
        self.members.par_iter_mut().for_each(|Member { summary, .. }| {
            summary.entries.par_iter_mut().for_each(|Entry { name, facts, .. }| {
                facts.iter_mut().map(|fact| &mut fact.1).chain([name]).for_each(demangle_in_place)
            });
            summary.sort_entries();
        });
    }

    /// Returns the kind, name and properties of each member and of each of its entries, in the order of the text form.
    pub fn iter_records(&self) -> impl Iterator<Item = (&str, &str, &[Fact])> {
        self.members.iter().flat_map(|Member { path, properties, summary }| {
            let header = (!path.is_empty()).then_some((MEMBER_KIND, &**path, &**properties));
            header
                .into_iter()
                .chain(summary.entries.iter().map(|entry| (entry.kind.get_name(), &*entry.name, &*entry.facts)))
        })
    }
}

fn diff_members(path: &str, pair: [Option<&Member>; 2]) -> Vec<MemberDifference> {
    let create_difference = |entry, change| MemberDifference { member: path.into(), entry, change };
    let changes = diff_properties(pair.map(|member| member.map(|member| &*member.properties)));
    let mut differences = Vec::from_iter(changes.iter().map(|change| create_difference(None, change.clone())));
    match pair {
        [Some(old), Some(new)] => differences.extend(
            (old.summary.differences(&new.summary).into_iter())
                .map(|difference| create_difference(Some((difference.kind, difference.name)), difference.change)),
        ),
        _ => {
            let is_exported = |entry: &&Entry| {
                entry.kind == Kind::Symbol
                    && entry.fact("binding") != Some("local")
                    && entry.fact("place") != Some("undefined")
            };
            let symbols = pair.into_iter().flatten().flat_map(|member| &member.summary.entries).filter(is_exported);
            differences.extend(
                symbols.map(|entry| create_difference(Some((entry.kind, entry.name.clone())), changes[0].clone())),
            );
        }
    }
    differences
}

fn demangle_in_place(text: &mut String) {
    if text.contains('_') {
        *text = demangle_text(text);
    }
}

impl MemberDifference {
    pub fn demangle_names(&mut self) {
        self.entry.iter_mut().for_each(|entry| demangle_in_place(&mut entry.1));
        if let Change::Changed { old, new, .. } = &mut self.change {
            [old, new].into_iter().flatten().for_each(demangle_in_place);
        }
    }
}

impl fmt::Display for SummarySet {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.iter_records().try_for_each(|(kind, name, properties)| write_record(out, kind, name, properties))
    }
}
