//! The differences between two summaries.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Entry, Fact, Kind, Summary};

/// One difference between two summaries. `Display` formats it as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub kind: Kind,
    pub name: String,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    Removed,
    Added,
    /// `old` or `new` is `None` if that entry does not have the property.
    Changed {
        property: String,
        old: Option<String>,
        new: Option<String>,
    },
}

impl Summary {
    /// Returns the differences from `self` to `new`, in entry order.
    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        fn get_key(entry: &Entry) -> (Kind, &str) {
            (entry.kind, &entry.name)
        }
        if self == new {
            return Vec::new();
        }
        let differences =
            pair_by_key([&self.entries, &new.entries], get_key).into_iter().flat_map(|((kind, name), pair)| {
                let changes = diff_properties(pair.map(|entry| entry.map(|entry| &*entry.facts)));
                changes.into_iter().map(move |change| Difference { kind, name: name.into(), change })
            });
        differences.collect()
    }
}

pub(super) fn pair_by_key<'a, T, Key: Ord>(
    lists: [&'a [T]; 2],
    get_key: impl Fn(&'a T) -> Key,
) -> BTreeMap<Key, [Option<&'a T>; 2]> {
    let mut pairs: BTreeMap<Key, [Option<&T>; 2]> = BTreeMap::new();
    for (list_index, list) in lists.into_iter().enumerate() {
        list.iter().for_each(|item| pairs.entry(get_key(item)).or_default()[list_index] = Some(item));
    }
    pairs
}

/// Compares the old and new properties of an entry. `None` means that the entry does not exist.
pub(super) fn diff_properties(pair: [Option<&[Fact]>; 2]) -> Vec<Change> {
    let (old, new) = match pair {
        [Some(old), Some(new)] if old == new => return Vec::new(),
        [Some(old), Some(new)] => (old, new),
        [Some(_), None] => return vec![Change::Removed],
        [None, _] => return vec![Change::Added],
    };
    let [old_properties, new_properties]: [FxHashMap<_, _>; 2] =
        [old, new].map(|properties| properties.iter().map(|(property, value)| (property, value)).collect());
    let properties = old.iter().chain(new.iter().filter(|property| !old_properties.contains_key(&property.0)));
    let mut properties: Vec<&String> = properties
        .map(|property| &property.0)
        .filter(|property| old_properties.get(property) != new_properties.get(property))
        .collect();
    // The contents come last and in offset order, whichever side has them.
    properties.sort_by_key(|property| property.split_once(" at ").map(|(kind, offset)| (kind, offset.len(), offset)));
    let changes = properties.into_iter().map(|property| {
        let [old, new] =
            [&old_properties, &new_properties].map(|values| values.get(property).map(|&value| value.clone()));
        Change::Changed { property: property.clone(), old, new }
    });
    changes.collect()
}
