//! Finds the function, constant pool or jump table at a location, and names their labels.

use cranelift_entity::SecondaryMap;

use super::buffer::TextBuffer;
use crate::model::{FunctionRange, SectionId};

const JUMP_TABLE_ENTRY_BYTES: u64 = 4;

/// The first field is an index into [`crate::Object::functions`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FunctionLabel {
    /// The block at an offset from the start of the function.
    Block(usize, u64),
    ConstantPool(usize),
    /// The jump table with an index.
    JumpTable(usize, usize),
}

impl FunctionLabel {
    pub fn write_name(self, text: &mut TextBuffer) -> &mut TextBuffer {
        let (prefix, function_index, number) = match self {
            Self::Block(function_index, offset) => (".LBB", function_index, offset),
            Self::ConstantPool(function_index) => (".LCPI", function_index, 0),
            Self::JumpTable(function_index, table_index) => (".LJTI", function_index, table_index as u64),
        };
        text.write_str(prefix).write_decimal(function_index).write_str("_").write_decimal(number)
    }
}

pub(super) struct FunctionIndex<'a> {
    functions: &'a [FunctionRange],
    /// The indices of the functions in each section, sorted by offset.
    code: SecondaryMap<SectionId, Vec<usize>>,
    /// The start, end and label of the constant pools and jump tables in each section, sorted by start.
    data: SecondaryMap<SectionId, Vec<(u64, u64, FunctionLabel)>>,
}

impl<'a> FunctionIndex<'a> {
    pub fn new(functions: &'a [FunctionRange]) -> Self {
        let mut index = Self { functions, code: SecondaryMap::new(), data: SecondaryMap::new() };
        for (function_index, function) in functions.iter().enumerate() {
            index.code[function.section].push(function_index);
            let (section, pool) = &function.constants;
            let tables = function.jump_tables.iter().enumerate().map(|(table_index, (offset, _))| {
                (pool.start + u64::from(*offset), pool.end, FunctionLabel::JumpTable(function_index, table_index))
            });
            let has_constants = !pool.is_empty() && function.jump_tables.iter().all(|table| table.0 > 0);
            let constants =
                has_constants.then_some((pool.start, pool.end, FunctionLabel::ConstantPool(function_index)));
            index.data[*section].extend(tables.chain(constants));
        }
        index.data.values_mut().for_each(|entries| entries.sort_unstable());
        index
    }

    /// Returns the first function of `section` that ends after `offset`, with its index.
    pub fn find_next_function(&self, section: SectionId, offset: u64) -> Option<(usize, &'a FunctionRange)> {
        let indices = &self.code[section];
        let index = *indices.get(indices.partition_point(|&index| self.functions[index].range.end <= offset))?;
        Some((index, &self.functions[index]))
    }

    /// Whether `offset` of `section` is in an instruction that llc-rs generated.
    pub fn is_generated_code(&self, section: SectionId, offset: u64) -> bool {
        self.find_next_function(section, offset).is_some_and(|(_, FunctionRange { range, templates, .. })| {
            range.start <= offset
                && !templates.iter().any(|template| template.contains(&((offset - range.start) as u32)))
        })
    }

    /// Returns the last label at or before `offset` of `section` within a constant pool, and the distance from it.
    pub fn find_data_label(&self, section: SectionId, offset: u64) -> Option<(FunctionLabel, u64)> {
        let entries = &self.data[section];
        let &(start, end, label) = entries[..entries.partition_point(|entry| entry.0 <= offset)].last()?;
        (offset < end).then_some((label, offset - start))
    }

    /// Returns the labels of the target and of the table, if a jump table has an entry at `offset` of `section`.
    pub fn find_table_entry(&self, section: SectionId, offset: u64) -> Option<(FunctionLabel, FunctionLabel)> {
        let (table @ FunctionLabel::JumpTable(function_index, table_index), distance) =
            self.find_data_label(section, offset)?
        else {
            return None;
        };
        let targets = &self.functions[function_index].jump_tables[table_index].1;
        let target = *targets.get((distance / JUMP_TABLE_ENTRY_BYTES) as usize)?;
        Some((FunctionLabel::Block(function_index, target.into()), table))
    }

    /// Returns the location and label of each constant pool, jump table and jump table target.
    pub fn iter_labels(&self) -> impl Iterator<Item = (SectionId, u64, FunctionLabel)> {
        let data = self
            .data
            .iter()
            .flat_map(|(section, entries)| entries.iter().map(move |entry| (section, entry.0, entry.2)));
        let blocks = self.functions.iter().enumerate().flat_map(|(index, function)| {
            function.iter_table_targets().map(move |offset| {
                (function.section, function.range.start + offset, FunctionLabel::Block(index, offset))
            })
        });
        data.chain(blocks)
    }
}

impl FunctionRange {
    /// Returns offsets from the start of the function.
    pub(super) fn iter_table_targets(&self) -> impl Iterator<Item = u64> {
        self.jump_tables.iter().flat_map(|table| &table.1).map(|&offset| offset.into())
    }
}
