//! Reads a summary that was saved as text or as a list of records.

use rustc_hash::FxHashSet;

use super::describe::is_codegen_section_name;
use super::{Entry, Fact, Kind, MEMBER_KIND, Member, Summary, SummarySet};

/// A member or an entry of a saved summary.
pub struct SummaryRecord {
    pub kind: String,
    pub name: String,
    pub properties: Vec<Fact>,
}

impl SummarySet {
    /// Parses the text that `Display` writes for a `Summary` or a `SummarySet`.
    pub fn parse_text(text: &str) -> Result<Self, String> {
        let mut records: Vec<SummaryRecord> = Vec::new();
        for (line_number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let create_error = |expected| format!("line {line_number}: expected {expected}");
            if line.starts_with([' ', '\t']) {
                let (record, (name, value)) = records
                    .last_mut()
                    .zip(line.split_once(':'))
                    .ok_or_else(|| create_error("`PROPERTY: VALUE` after an entry"))?;
                record.properties.push((name.trim().into(), value.strip_prefix(' ').unwrap_or(value).into()));
            } else {
                let (kind, name) = line.split_once(' ').unwrap_or((line, ""));
                if kind != MEMBER_KIND && Kind::from_name(kind).is_none() {
                    return Err(create_error("`member`, `machine`, `group`, `section` or `symbol`"));
                }
                records.push(SummaryRecord { kind: kind.into(), name: name.into(), properties: Vec::new() });
            }
        }
        Self::from_records(records)
    }

    /// Builds a set from records in the order of [`Self::iter_records`].
    pub fn from_records(records: impl IntoIterator<Item = SummaryRecord>) -> Result<Self, String> {
        let mut members: Vec<Member> = Vec::new();
        let create_member = |path, properties| Member { path, properties, summary: Summary { entries: Vec::new() } };
        for SummaryRecord { kind, name, properties } in records {
            if kind == MEMBER_KIND {
                members.push(create_member(name, properties));
                continue;
            }
            let kind = Kind::from_name(&kind).ok_or_else(|| format!("unknown entry kind `{kind}`"))?;
            let member = match members.last_mut() {
                Some(member) => member,
                None => members.push_mut(create_member(String::new(), Vec::new())),
            };
            member.summary.entries.push(Entry { kind, name, facts: properties });
        }
        let mut keys = FxHashSet::default();
        for member in &members {
            let entry_keys = member.summary.entries.iter().map(|entry| (entry.kind.get_name(), &entry.name));
            for (kind, name) in entry_keys.chain([(MEMBER_KIND, &member.path)]) {
                if !keys.insert((&member.path, kind, name)) {
                    return Err(format!("{kind} `{name}` appears twice"));
                }
            }
        }
        if members.is_empty() { Err("it has no entries".into()) } else { Ok(Self { members }) }
    }

    /// Returns whether the set was built with [`super::Detail::code`], and with [`super::Detail::layout`]. An element
    /// is `None` if no entry depends on that option.
    pub fn infer_detail(&self) -> [Option<bool>; 2] {
        let details = self.members.iter().map(|member| infer_summary_detail(&member.summary));
        details.fold([None; 2], |[code, layout], next| [code.max(next[0]), layout.max(next[1])])
    }
}

fn infer_summary_detail(summary: &Summary) -> [Option<bool>; 2] {
    let sections = || summary.entries.iter().filter(|entry| entry.kind == Kind::Section);
    let has_section_property = |property| sections().any(|section| section.fact(property).is_some());
    if summary.entries.iter().any(|entry| entry.kind == Kind::Machine && entry.fact("type").is_some()) {
        return [Some(has_section_property("contents")), Some(has_section_property("index"))];
    }
    let (mut code, mut named_sections) = (None, FxHashSet::default());
    for entry in &summary.entries {
        if let Some((section, flags)) = entry.fact("place").and_then(|place| place.rsplit_once(" \"")) {
            named_sections.insert(section);
            code = code.max(flags.contains('x').then(|| entry.fact("size").is_some()));
        }
    }
    // Only `code` lists a section that holds nothing but compiler-generated data.
    let is_anonymous = |section: &Entry| {
        let name = section.name.split(" #").next().unwrap_or_default();
        is_codegen_section_name(name.as_bytes()) && !named_sections.contains(name)
    };
    let code = code.or(sections().any(is_anonymous).then_some(true));
    [code, sections().next().map(|_| has_section_property("index"))]
}
