//! The JSON form of summaries and differences. Keys are sorted, as in every release.

use std::collections::BTreeMap;

use llc_rs::inspect::{Change, Fact, MEMBER_KIND, MemberDifference, SummaryRecord, SummarySet};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::terminal;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct JsonEntry<Text: Ord> {
    facts: BTreeMap<Text, Text>,
    kind: Text,
    name: Text,
}

pub fn format_summary(summary: &SummarySet) -> String {
    fn collect_properties(properties: &[Fact]) -> BTreeMap<&str, &str> {
        properties.iter().map(|(name, value)| (&**name, &**value)).collect()
    }
    let entries =
        summary.iter_records().map(|(kind, name, facts)| JsonEntry { facts: collect_properties(facts), kind, name });
    serde_json::to_string_pretty(&Vec::from_iter(entries)).expect("a summary is serialisable as JSON")
}

pub fn parse_summary(text: &str) -> Result<SummarySet, String> {
    let entries: Vec<JsonEntry<String>> = serde_json::from_str(text).map_err(|error| error.to_string())?;
    SummarySet::from_records(entries.into_iter().map(|JsonEntry { facts, kind, name }| SummaryRecord {
        kind,
        name,
        properties: facts.into_iter().collect(),
    }))
}

pub fn format_differences(differences: &[MemberDifference]) -> String {
    terminal::escape_json(&format!("{:#}", Value::from_iter(differences.iter().map(convert_difference))))
}

fn convert_difference(MemberDifference { member, entry, change }: &MemberDifference) -> Value {
    let mut value = match change {
        Change::Removed => json!({ "change": "removed" }),
        Change::Added => json!({ "change": "added" }),
        Change::Changed { property, old, new } => {
            json!({ "change": "changed", "property": property, "old": old, "new": new })
        }
    };
    let (kind, name) = entry.as_ref().map_or((MEMBER_KIND, member), |(kind, name)| (kind.get_name(), name));
    (value["kind"], value["name"]) = (json!(kind), json!(name));
    if !member.is_empty() {
        value["member"] = json!(member);
    }
    value
}
