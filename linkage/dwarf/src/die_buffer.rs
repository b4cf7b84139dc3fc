//! Buffers of debugging information entries (DIEs) before unit layout: encoded bytes, with fixups for layout-dependent
//! values.

use std::ops::Range;
use std::sync::Mutex;

use cranelift_entity::packed_option::PackedOption;
use gimli::SectionId;
use gimli::leb128::write::Leb128;
use llc_ir::{GlobalId, MetadataId, Result};
use rustc_hash::FxHashMap;

use crate::entity_registry::EntityId;
use crate::lock_ignoring_poison;

/// Most fixups represent bytes that are inserted into the DIE buffer during unit layout.
#[derive(Clone, Copy)]
pub enum DieFixup {
    /// The abbreviation code of a new DIE.
    BeginDie {
        abbreviation: u32,
        has_children: bool,
    },
    /// The offset of a DIE. For a subprogram, the offset of its concrete DIE.
    Reference(EntityId),
    /// The offset of the abstract DIE of a subprogram.
    AbstractOrigin(EntityId),
    /// The offset of the DIE's first child. Must be its last attribute.
    FirstChild,
    /// The complete DIE of an entity, unless the unit already contains it.
    Child(EntityId),
    /// The next DIE is this local variable, which the bounds of a type may reference.
    LocalVariable(MetadataId),
    /// A file index; `None` is the unit's primary file.
    File(PackedOption<MetadataId>),
    /// The offset of the unit's line table.
    LineTable,
    /// An address in a function. Replaces the next four bytes, which contain the offset from the function's start.
    CodeAddress(GlobalId),
    /// Relocates the next eight bytes of the buffer to the address of a global variable.
    Global(GlobalId),
    /// Relocates the next eight bytes of the buffer to the offset of a thread-local variable.
    ThreadLocal(GlobalId),
    /// An offset into another section, which receives the bytes up to [`DieFixup::RestoreSection`].
    SwitchSection(SectionId),
    RestoreSection,
}

const _: () = assert!(size_of::<DieFixup>() == 8, "a fixup must be 8 bytes: fixups dominate the size of a DIE buffer");

/// A range of bytes and fixups in a DIE buffer.
#[derive(Clone)]
pub struct DieRange {
    pub bytes: Range<u32>,
    pub fixups: Range<u32>,
}

/// A top-level DIE of a buffer, with its descendants. Excludes the null entry that terminates its children.
#[derive(Clone)]
pub struct Entity {
    /// The metadata node; `None` if the entity has code or describes the IR file.
    pub node: PackedOption<MetadataId>,
    /// The enclosing scope; `None` for the compilation unit.
    pub scope: PackedOption<EntityId>,
    /// Empty for a scope without a DIE, such as a file, whose members are emitted in the enclosing scope.
    pub range: DieRange,
    /// Whether this is a fallback DIE for a local variable, used if no function contains that variable.
    pub is_fallback: bool,
}

#[derive(Clone, Default)]
pub struct DieBuffer {
    pub bytes: Vec<u8>,
    /// Each fixup with its offset in `bytes`.
    pub fixups: Vec<(u32, DieFixup)>,
    pub entities: Vec<(EntityId, Result<Entity>)>,
}

impl DieBuffer {
    pub fn get_fixups(&self, range: &DieRange) -> &[(u32, DieFixup)] {
        &self.fixups[range.fixups.start as usize..range.fixups.end as usize]
    }
}

/// A tag followed by (attribute, form) pairs: an abbreviation without its has-children flag.
pub type AbbreviationKey = Box<[u16]>;

/// Interns abbreviation keys. The IDs depend on thread scheduling.
#[derive(Default)]
pub struct AbbreviationTable(Mutex<FxHashMap<AbbreviationKey, u32>>);

impl AbbreviationTable {
    pub fn intern_key(&self, abbreviation: &[u16]) -> u32 {
        let mut ids = lock_ignoring_poison(&self.0);
        let next_id = ids.len() as u32;
        *ids.entry(abbreviation.into()).or_insert(next_id)
    }

    pub fn to_vec(&self) -> Vec<AbbreviationKey> {
        let ids = lock_ignoring_poison(&self.0);
        let mut keys = vec![AbbreviationKey::default(); ids.len()];
        ids.iter().for_each(|(abbreviation, &id)| keys[id as usize] = abbreviation.clone());
        keys
    }
}

/// Appends `value` as ULEB128. The common one-byte case avoids a `memcpy` call.
#[inline]
pub fn push_uleb(bytes: &mut Vec<u8>, value: u64) {
    match value {
        ..0x80 => bytes.push(value as u8),
        _ => bytes.extend_from_slice(Leb128::unsigned(value).bytes()),
    }
}

/// Returns `text` up to its first NUL byte, which terminates a DWARF string.
pub fn truncate_at_nul(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(0, text).unwrap_or(text.len())]
}
