//! Copies the DIE buffers of a unit's entities into its sections and resolves the fixups.

use cranelift_entity::SecondaryMap;
use gimli::SectionId::{self, *};
use llc_ir::Result;
use llc_linkage::{DebugChunk, DebugRelocation, DebugTarget};

use super::CompileUnit;
use super::tree::{DieTree, TreeNodeId};
use crate::ADDRESS_SIZE;
use crate::die_buffer::{AbbreviationKey, DieBuffer, DieFixup, DieRange, push_uleb};
use crate::lines::FileTable;
use crate::recorder::Recorder;

pub const SECTIONS: [SectionId; 10] = [
    DebugInfo,
    DebugAbbrev,
    DebugLine,
    DebugStr,
    DebugRanges,
    DebugRngLists,
    DebugLoc,
    DebugLocLists,
    DebugMacinfo,
    DebugMacro,
];
const INFO_INDEX: usize = 0;
const ABBREV_INDEX: usize = 1;
const LINE_INDEX: usize = 2;

/// A unit's contribution to each of [`SECTIONS`].
pub type UnitSections = [DebugChunk; SECTIONS.len()];

/// Returns the index of `section` in [`SECTIONS`].
pub fn get_section_index(section: SectionId) -> usize {
    SECTIONS
        .iter()
        .position(|&candidate| candidate == section)
        .expect("DIE buffers reference only the sections in `SECTIONS`")
}

struct UnitWriter<'w, 'r> {
    /// Used only to read `DIFile` nodes.
    recorder: &'w mut Recorder<'r>,
    tree: &'w DieTree<'w>,
    abbreviations: &'w [AbbreviationKey],
    sections: UnitSections,
    /// The index in `sections` that receives the written bytes.
    current_section: usize,
    files: FileTable,
    /// The abbreviation code of each key, without and with children; 0 until first use.
    abbreviation_codes: Vec<[u32; 2]>,
    abbreviation_count: u32,
    /// The offset of each entity that has been written.
    offsets: SecondaryMap<TreeNodeId, Option<u32>>,
    references: Vec<(u32, TreeNodeId)>,
}

/// The part of a [`DieRange`] that remains to be copied.
struct RangeReader<'t> {
    /// The buffer's bytes up to the end of the range. `position` is the offset of the next byte to copy.
    bytes: &'t [u8],
    position: usize,
    fixups: &'t [(u32, DieFixup)],
}

impl<'t> RangeReader<'t> {
    fn new(buffer: &'t DieBuffer, range: &DieRange) -> Self {
        let (bytes, position) = (&buffer.bytes[..range.bytes.end as usize], range.bytes.start as usize);
        Self { bytes, position, fixups: buffer.get_fixups(range) }
    }
}

/// An entity that is being written.
struct EntityCursor<'t> {
    reader: RangeReader<'t>,
    /// The next entity whose scope is this entity. Such members are written after its own children.
    member: Option<TreeNodeId>,
    has_children: bool,
}

pub fn write_unit(
    recorder: &mut Recorder,
    unit: &CompileUnit,
    tree: &DieTree,
    abbreviations: &[AbbreviationKey],
) -> Result<UnitSections> {
    let version = recorder.writer.version;
    let mut writer = UnitWriter {
        recorder,
        tree,
        abbreviations,
        sections: Default::default(),
        current_section: INFO_INDEX,
        files: FileTable::new(&unit.file),
        abbreviation_codes: vec![[0; 2]; abbreviations.len()],
        abbreviation_count: 0,
        offsets: SecondaryMap::new(),
        references: Vec::with_capacity(tree.reference_count),
    };
    writer.offsets.resize(tree.nodes.len());
    // Untouched capacity uses no physical memory, whereas reallocation would copy the contents.
    for section in [INFO_INDEX, get_section_index(DebugStr)] {
        writer.sections[section].bytes.reserve(tree.byte_count + 8 * tree.reference_count);
    }
    writer.write_header(version);
    writer.write_dies()?;
    writer.write_line_table(unit, version)?;
    let UnitWriter { mut sections, offsets, references, .. } = writer;
    for (fixup_offset, target) in references {
        let offset = offsets[target].expect("every entity of the tree is written");
        sections[INFO_INDEX].bytes[fixup_offset as usize..][..4].copy_from_slice(&offset.to_le_bytes());
    }
    sections[ABBREV_INDEX].bytes.push(0);
    for section in [DebugInfo, DebugLine, DebugRngLists, DebugLocLists] {
        if let Some((length, contents)) = sections[get_section_index(section)].bytes.split_first_chunk_mut() {
            *length = (contents.len() as u32).to_le_bytes();
        }
    }
    Ok(sections)
}

impl<'w> UnitWriter<'w, '_> {
    #[inline]
    fn write_bytes(&mut self, data: &[u8]) {
        self.sections[self.current_section].bytes.extend_from_slice(data);
    }

    #[inline]
    fn write_uleb(&mut self, value: u32) {
        push_uleb(&mut self.sections[self.current_section].bytes, value.into());
    }

    fn get_offset(&self) -> u32 {
        self.sections[self.current_section].bytes.len() as u32
    }

    /// Adds a relocation for the field that is written next.
    fn add_relocation(&mut self, size: u8, target: DebugTarget, addend: i64) {
        let offset = self.get_offset();
        self.sections[self.current_section].relocations.push(DebugRelocation { offset, size, target, addend });
    }

    fn write_section_offset(&mut self, section: SectionId, offset: usize) {
        self.add_relocation(4, DebugTarget::Section(section), offset as i64);
        self.write_bytes(&[0; 4]);
    }

    /// Writes the unit header. `write_unit` patches the length field.
    fn write_header(&mut self, version: u16) {
        self.write_bytes(&[0; 4]);
        self.write_bytes(&version.to_le_bytes());
        if version >= 5 {
            self.write_bytes(&[gimli::DW_UT_compile.0, ADDRESS_SIZE]);
            self.write_section_offset(DebugAbbrev, 0);
        } else {
            self.write_section_offset(DebugAbbrev, 0);
            self.write_bytes(&[ADDRESS_SIZE]);
        }
    }

    fn write_dies(&mut self) -> Result<()> {
        let mut stack = Vec::from_iter(self.begin_entity(TreeNodeId::ROOT));
        while let Some(cursor) = stack.last_mut() {
            if let Some(child) = self.copy_range(&mut cursor.reader)? {
                stack.extend(self.begin_entity(child));
            } else if let Some(member) = cursor.member {
                cursor.member = self.tree.nodes[member].next_sibling.expand();
                stack.extend(self.begin_entity(member));
            } else {
                if cursor.has_children {
                    self.write_bytes(&[0]);
                }
                stack.pop();
            }
        }
        Ok(())
    }

    /// Begins the DIE of entity `id`. Returns `None` if it has already been written.
    fn begin_entity(&mut self, id: TreeNodeId) -> Option<EntityCursor<'w>> {
        if self.offsets[id].is_some() {
            return None;
        }
        self.offsets[id] = Some(self.get_offset());
        let node = &self.tree.nodes[id];
        let (reader, member) = (RangeReader::new(node.buffer, &node.entity.range), node.first_child.expand());
        let [(_, DieFixup::BeginDie { abbreviation, has_children }), ref fixups @ ..] = *reader.fixups else {
            return Some(EntityCursor { reader, member, has_children: false });
        };
        let has_children = has_children || member.is_some();
        self.write_abbreviation_code(abbreviation, has_children);
        Some(EntityCursor { reader: RangeReader { fixups, ..reader }, member, has_children })
    }

    /// Copies from `reader` to the end of its range, or up to a child entity, which is returned and must be written
    /// next.
    fn copy_range(&mut self, reader: &mut RangeReader) -> Result<Option<TreeNodeId>> {
        while let Some(&(fixup_offset, fixup)) = reader.fixups.split_off_first() {
            self.write_bytes(&reader.bytes[reader.position..fixup_offset as usize]);
            reader.position = fixup_offset as usize;
            match fixup {
                DieFixup::BeginDie { abbreviation, has_children } => {
                    self.write_abbreviation_code(abbreviation, has_children)
                }
                DieFixup::Child(entity) => return Ok(Some(self.tree.node_map.get_abstract_node(entity))),
                DieFixup::Reference(entity) => self.write_reference(self.tree.node_map.get_node(entity)),
                DieFixup::AbstractOrigin(entity) => self.write_reference(self.tree.node_map.get_abstract_node(entity)),
                DieFixup::FirstChild => self.write_bytes(&(self.get_offset() + 4).to_le_bytes()),
                DieFixup::LocalVariable(id) => {
                    if let Some(&fallback) = self.tree.fallbacks.get(&id) {
                        self.offsets[fallback] = self.offsets[fallback].or(Some(self.get_offset()));
                    }
                }
                DieFixup::File(file) => {
                    let file_index = self.files.get_file_index(self.recorder, file.expand())?;
                    self.write_uleb(file_index);
                }
                DieFixup::CodeAddress(function) => {
                    let offset = u32::from_le_bytes(reader.bytes[reader.position..].as_chunks().0[0]);
                    reader.position += size_of_val(&offset);
                    self.add_relocation(ADDRESS_SIZE, DebugTarget::Code(function), offset.into());
                    self.write_bytes(&[0; ADDRESS_SIZE as usize]);
                }
                DieFixup::Global(id) => self.add_relocation(ADDRESS_SIZE, DebugTarget::Global(id), 0),
                DieFixup::ThreadLocal(id) => self.add_relocation(ADDRESS_SIZE, DebugTarget::ThreadLocal(id), 0),
                DieFixup::LineTable => self.write_section_offset(DebugLine, 0),
                DieFixup::SwitchSection(section) => self.switch_section(section),
                DieFixup::RestoreSection => self.current_section = INFO_INDEX,
            }
        }
        self.write_bytes(&reader.bytes[reader.position..]);
        reader.position = reader.bytes.len();
        Ok(None)
    }

    fn write_reference(&mut self, target: TreeNodeId) {
        self.references.push((self.get_offset(), target));
        self.write_bytes(&[0; 4]);
    }

    fn write_abbreviation_code(&mut self, abbreviation: u32, has_children: bool) {
        let code = &mut self.abbreviation_codes[abbreviation as usize][usize::from(has_children)];
        if *code == 0 {
            self.abbreviation_count += 1;
            *code = self.abbreviation_count;
            let (tag, attributes) = self.abbreviations[abbreviation as usize].split_at(1);
            let abbreviation_header = [*code, tag[0].into(), has_children.into()];
            for value in
                abbreviation_header.into_iter().chain(attributes.iter().map(|&value| value.into())).chain([0, 0])
            {
                push_uleb(&mut self.sections[ABBREV_INDEX].bytes, value.into());
            }
        }
        let code = *code;
        self.write_uleb(code);
    }

    fn switch_section(&mut self, section: SectionId) {
        let target = get_section_index(section);
        let bytes = &mut self.sections[target].bytes;
        if bytes.is_empty() && matches!(section, DebugRngLists | DebugLocLists) {
            // The length, version 5, the address size, segment selector size 0 and an empty offset table.
            bytes.extend([0, 0, 0, 0, 5, 0, ADDRESS_SIZE, 0, 0, 0, 0, 0]);
        }
        let offset = bytes.len();
        self.write_section_offset(section, offset);
        self.current_section = target;
    }

    /// Writes the line table. The header lists the files that the rows reference, so it is built last.
    fn write_line_table(&mut self, unit: &CompileUnit, version: u16) -> Result<()> {
        self.current_section = LINE_INDEX;
        for (buffer, function) in &unit.functions {
            self.copy_range(&mut RangeReader::new(buffer, &function.rows))?;
        }
        let (header, section) = (self.files.encode_header(version), &mut self.sections[LINE_INDEX]);
        section.relocations.iter_mut().for_each(|relocation| relocation.offset += header.len() as u32);
        section.bytes.splice(..0, header);
        Ok(())
    }
}
