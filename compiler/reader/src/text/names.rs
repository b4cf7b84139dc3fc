//! Symbol tables keyed by the textual and numeric names of textual IR.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

#[derive(Clone)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    /// Returns an empty slice for a numeric name.
    pub fn get_text(&self) -> &[u8] {
        match self {
            Self::Number(_) => &[],
            Self::Text(text) => text,
        }
    }
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => String::from_utf8_lossy(text).fmt(formatter),
        }
    }
}

const EMPTY_ENTRY: u32 = u32::MAX;

#[derive(Default)]
pub struct NameMap<'a> {
    dense: Vec<u32>,
    /// The entries whose numbers were too far beyond the length of `dense` at insertion.
    sparse: FxHashMap<u32, u32>,
    number_count: usize,
    by_text: FxHashMap<Cow<'a, [u8]>, u32>,
}

impl<'a> NameMap<'a> {
    pub fn clear(&mut self) {
        self.dense.clear();
        self.sparse = FxHashMap::default();
        self.number_count = 0;
        // Clearing is linear in the capacity, so release an oversized map to keep one large function from slowing later
        // ones.
        if self.by_text.capacity() > 8 * self.by_text.len() + 1024 {
            self.by_text = FxHashMap::default();
        }
        self.by_text.clear();
    }

    pub fn reserve_names(&mut self, count: usize) {
        self.by_text.reserve(count);
    }

    #[inline]
    pub fn get_by_number(&self, number: u32) -> Option<u32> {
        match self.dense.get(number as usize) {
            Some(&entry) if entry != EMPTY_ENTRY => Some(entry),
            _ if self.sparse.is_empty() => None,
            _ => self.sparse.get(&number).copied(),
        }
    }

    #[inline]
    pub fn get(&self, name: &Name) -> Option<u32> {
        match name {
            Name::Number(number) => self.get_by_number(*number),
            Name::Text(text) => self.by_text.get(&**text).copied(),
        }
    }

    #[inline]
    pub fn get_or_insert(&mut self, name: Name<'a>, create: impl FnOnce() -> u32) -> u32 {
        let number = match name {
            Name::Text(text) => return *self.by_text.entry(text).or_insert_with(create),
            Name::Number(number) => number,
        };
        if let Some(entry) = self.get_by_number(number) {
            return entry;
        }
        let (entry, index) = (create(), number as usize);
        self.number_count += 1;
        if index >= self.dense.len() && index < 8 * self.number_count + 4096 {
            self.dense.resize(index + 64, EMPTY_ENTRY);
        }
        match self.dense.get_mut(index) {
            Some(slot) => *slot = entry,
            None => drop(self.sparse.insert(number, entry)),
        }
        entry
    }

    /// Maps `name` to `entry`. Returns the existing entry as the error if `name` is already defined.
    #[inline]
    pub fn define_name(&mut self, name: Name<'a>, entry: u32) -> Result<(), u32> {
        let found = self.get_or_insert(name, || entry);
        if found == entry { Ok(()) } else { Err(found) }
    }

    pub fn iter_names(&self) -> impl Iterator<Item = (&[u8], u32)> {
        self.by_text.iter().map(|(text, &entry)| (&**text, entry))
    }
}
