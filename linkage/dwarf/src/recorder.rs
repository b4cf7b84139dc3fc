//! Encodes DIEs and their attributes into a DIE buffer.

use gimli::leb128::write::Leb128;
use gimli::{DwAt, DwForm, DwTag, SectionId};
use llc_ir::metadata::Node;
use llc_ir::{GlobalId, MetadataId};
use rustc_hash::FxHashMap;

use crate::die_buffer::{AbbreviationKey, DieBuffer, DieFixup, DieRange, Entity, push_uleb, truncate_at_nul};
use crate::entity_registry::{EntityId, EntityKey};
use crate::expression::{Address, Expression};
use crate::{DebugWriter, ThreadBuffers};

/// Longer strings go to `.debug_str`, where the linker merges them. A shorter string is smaller than its relocation.
const MAX_INLINE_STRING_BYTES: usize = 24;

#[derive(Default)]
pub struct AbbreviationCache {
    ids: FxHashMap<AbbreviationKey, u32>,
    current_key: Vec<u16>,
}

/// Writes the DIE buffer of one job.
pub struct Recorder<'a> {
    pub writer: &'a DebugWriter<'a>,
    pub scratch: &'a mut ThreadBuffers,
    /// The entities that this job has registered but not yet recorded, each with its node if already read.
    pub pending: Vec<(EntityId, EntityKey, Option<Node<'a>>)>,
    pub free_nodes: Vec<Node<'a>>,
    /// The fixup index of the DIE whose attribute list is incomplete.
    incomplete_die: Option<usize>,
    /// The number of open DIEs.
    depth: u32,
}

impl<'a> Recorder<'a> {
    pub fn new(writer: &'a DebugWriter<'a>, scratch: &'a mut ThreadBuffers) -> Self {
        Self { writer, scratch, pending: Vec::new(), free_nodes: Vec::new(), incomplete_die: None, depth: 0 }
    }

    /// Returns a copy of the DIE buffer without excess capacity, and clears the thread's buffer for reuse.
    pub fn take_buffer(&mut self) -> DieBuffer {
        let (copy, DieBuffer { bytes, fixups, entities }) = (self.scratch.buffer.clone(), &mut self.scratch.buffer);
        bytes.clear();
        fixups.clear();
        entities.clear();
        copy
    }

    /// Returns an empty range at the end of the DIE buffer, and resets any DIEs that an error left open.
    pub fn begin_range(&mut self) -> DieRange {
        (self.incomplete_die, self.depth) = (None, 0);
        let (bytes, fixups) = (self.scratch.buffer.bytes.len() as u32, self.scratch.buffer.fixups.len() as u32);
        DieRange { bytes: bytes..bytes, fixups: fixups..fixups }
    }

    pub fn end_range(&mut self, start: DieRange) -> DieRange {
        let end = self.begin_range();
        DieRange { bytes: start.bytes.start..end.bytes.end, fixups: start.fixups.start..end.fixups.end }
    }

    /// Ends the range `start` and returns it as an entity nested in `scope`.
    pub fn end_entity(&mut self, start: DieRange, scope: Option<MetadataId>) -> Entity {
        let scope = scope.map(|scope| self.require_entity(EntityKey::Node(scope))).into();
        Entity { node: None.into(), scope, range: self.end_range(start), is_fallback: false }
    }

    /// Returns the ID of entity `key`, and queues it for recording unless a job has already registered it.
    pub fn require_entity(&mut self, key: EntityKey) -> EntityId {
        self.require_entity_with_node(key, None)
    }

    fn require_entity_with_node(&mut self, key: EntityKey, node: Option<&Node<'a>>) -> EntityId {
        let (id, is_new) = self.writer.entity_registry.register_entity(key);
        if is_new {
            self.pending.push((id, key, node.cloned()));
        }
        id
    }

    #[inline]
    pub fn add_fixup(&mut self, fixup: DieFixup) {
        let buffer = &mut self.scratch.buffer;
        buffer.fixups.push((buffer.bytes.len() as u32, fixup));
    }

    #[inline]
    pub fn write_bytes(&mut self, data: &[u8]) {
        self.scratch.buffer.bytes.extend_from_slice(data);
    }

    #[inline]
    pub fn write_uleb(&mut self, value: u64) {
        push_uleb(&mut self.scratch.buffer.bytes, value);
    }

    /// Begins a DIE with `tag`. Its attributes must be added before its children.
    pub fn begin_die(&mut self, tag: DwTag) {
        self.finish_attributes(true);
        (self.incomplete_die, self.depth) = (Some(self.scratch.buffer.fixups.len()), self.depth + 1);
        self.add_fixup(DieFixup::BeginDie { abbreviation: 0, has_children: false });
        self.scratch.abbreviations.current_key.clear();
        self.scratch.abbreviations.current_key.push(tag.0);
    }

    pub fn end_die(&mut self) {
        self.depth -= 1;
        if self.incomplete_die.is_none() && self.depth > 0 {
            self.write_bytes(&[0]);
        }
        self.finish_attributes(false);
    }

    /// Adds entity `id` as a child of the open DIE. Passing `node` avoids reading the metadata again.
    pub fn add_child(&mut self, id: MetadataId, node: Option<&Node<'a>>) {
        self.finish_attributes(true);
        let entity = self.require_entity_with_node(EntityKey::Node(id), node);
        self.add_fixup(DieFixup::Child(entity));
    }

    fn finish_attributes(&mut self, has_children: bool) {
        let Some(fixup_index) = self.incomplete_die.take() else { return };
        let AbbreviationCache { ids, current_key } = &mut self.scratch.abbreviations;
        let abbreviation = ids.get(&current_key[..]).copied().unwrap_or_else(|| {
            let abbreviation = self.writer.abbreviations.intern_key(current_key);
            ids.insert(current_key[..].into(), abbreviation);
            abbreviation
        });
        self.scratch.buffer.fixups[fixup_index].1 = DieFixup::BeginDie { abbreviation, has_children };
    }

    /// Begins attribute `name` with `form`. The caller must write the value next.
    pub fn begin_attribute(&mut self, name: DwAt, form: DwForm) {
        self.scratch.abbreviations.current_key.extend([name.0, form.0]);
    }

    pub fn add_flag(&mut self, name: DwAt, is_set: bool) {
        if is_set {
            self.begin_attribute(name, gimli::DW_FORM_flag_present);
        }
    }

    pub fn add_unsigned(&mut self, name: DwAt, value: u64) {
        self.begin_attribute(name, gimli::DW_FORM_udata);
        self.write_uleb(value);
    }

    pub fn add_nonzero(&mut self, name: DwAt, value: u64) {
        if value != 0 {
            self.add_unsigned(name, value);
        }
    }

    /// Adds the integer `value`, in a form that preserves its sign.
    pub fn add_integer(&mut self, name: DwAt, value: i128) {
        if let Ok(value) = u64::try_from(value) {
            self.add_unsigned(name, value);
        } else if let Ok(value) = i64::try_from(value) {
            self.begin_attribute(name, gimli::DW_FORM_sdata);
            self.write_bytes(Leb128::signed(value).bytes());
        } else {
            self.begin_attribute(name, gimli::DW_FORM_block1);
            self.write_bytes(&[16]);
            self.write_bytes(&value.to_le_bytes());
        }
    }

    /// Adds a string attribute, unless `text` is empty.
    pub fn add_string(&mut self, name: DwAt, text: &[u8]) {
        let text = truncate_at_nul(text);
        if text.len() > MAX_INLINE_STRING_BYTES {
            self.begin_attribute(name, gimli::DW_FORM_strp);
            self.add_fixup(DieFixup::SwitchSection(SectionId::DebugStr));
        } else if text.is_empty() {
            return;
        } else {
            self.begin_attribute(name, gimli::DW_FORM_string);
        }
        self.write_bytes(text);
        self.write_bytes(&[0]);
        if text.len() > MAX_INLINE_STRING_BYTES {
            self.add_fixup(DieFixup::RestoreSection);
        }
    }

    pub fn add_reference(&mut self, name: DwAt, key: EntityKey) {
        self.begin_attribute(name, gimli::DW_FORM_ref4);
        let entity = self.require_entity(key);
        self.add_fixup(DieFixup::Reference(entity));
    }

    pub fn add_file(&mut self, name: DwAt, file_node: Option<MetadataId>) {
        self.begin_attribute(name, gimli::DW_FORM_udata);
        self.add_fixup(DieFixup::File(file_node.into()));
    }

    /// Begins an attribute whose data is written to `section`, up to the next [`DieFixup::RestoreSection`].
    pub fn begin_section_attribute(&mut self, name: DwAt, section: SectionId) {
        self.begin_attribute(name, gimli::DW_FORM_sec_offset);
        self.add_fixup(DieFixup::SwitchSection(section));
    }

    pub fn write_code_address(&mut self, function: GlobalId, offset: u32) {
        self.add_fixup(DieFixup::CodeAddress(function));
        self.write_bytes(&offset.to_le_bytes());
    }

    pub fn add_expression(&mut self, name: DwAt, value: &Expression) {
        self.begin_attribute(name, gimli::DW_FORM_exprloc);
        self.write_uleb(value.bytes.len() as u64);
        self.write_expression(value);
    }

    pub fn write_expression(&mut self, expression: &Expression) {
        let start = self.scratch.buffer.bytes.len() as u32;
        self.scratch.buffer.fixups.extend(expression.addresses.iter().map(|&(offset, address)| match address {
            Address::Global(global) => (start + offset, DieFixup::Global(global)),
            Address::ThreadLocal(global) => (start + offset, DieFixup::ThreadLocal(global)),
        }));
        self.write_bytes(&expression.bytes);
    }
}
