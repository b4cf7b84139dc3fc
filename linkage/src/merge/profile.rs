//! Profile data: the hotness of each function, and the call-graph profile by which linkers order sections.

use llc_ir::metadata::{Node, Operand};
use llc_ir::{Attachment, GlobalId, Result};
use object::elf::{self, RelocationType, SectionType};

use super::Merge;
use crate::Fragment;
use crate::fragment::FragmentKind;
use crate::model::*;

const SHT_LLVM_CALL_GRAPH_PROFILE: SectionType = SectionType(0x6fff_4c09);
/// The relocation type 0 of every architecture, which only references its symbol.
const NO_RELOCATION: RelocationType = RelocationType(0);

/// Hot counts make up this many millionths of the total count, and cold counts are outside the second share.
const CUTOFFS: [i128; 2] = [990_000, 999_999];

pub(super) struct Profile {
    min_hot_count: u64,
    max_cold_count: u64,
    /// Indexed by global.
    max_branch_counts: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hotness {
    Hot,
    Cold,
}

impl<'a> Merge<'a> {
    /// Returns the value of the module flag `name`, if it is a metadata node.
    fn read_flag_node(&self, name: &str) -> Result<Option<Node<'a>>> {
        for &flag in self.module.get_named_metadata("llvm.module.flags") {
            if let [_, key, value] = &self.read_metadata(flag)?.elements[..]
                && key.as_string() == Some(name.as_bytes())
            {
                return self.read_operand_node(value);
            }
        }
        Ok(None)
    }

    fn read_operand_node(&self, operand: &Operand) -> Result<Option<Node<'a>>> {
        if let &Operand::Node(id) = operand { self.read_metadata(id).map(Some) } else { Ok(None) }
    }

    fn read_child_nodes(&self, parent: Option<Node>) -> Result<Vec<Node<'a>>> {
        let elements = parent.iter().flat_map(|parent| &parent.elements);
        elements.filter_map(|element| self.read_operand_node(element).transpose()).collect()
    }

    pub(super) fn read_profile(&self, fragments: &[Fragment]) -> Result<Option<Profile>> {
        let fields = self.read_child_nodes(self.read_flag_node("ProfileSummary")?)?;
        let details = fields.iter().find_map(|field| match &field.elements[..] {
            [key, details] if key.as_string() == Some(b"DetailedSummary") => Some(details),
            _ => None,
        });
        let Some(details) = details else { return Ok(None) };
        let entries = self.read_child_nodes(self.read_operand_node(details)?)?;
        let find_threshold = |min_cutoff| {
            entries.iter().find_map(|entry| match entry.elements[..] {
                [Operand::Int(cutoff), Operand::Int(count), _] if cutoff >= min_cutoff => Some(count as u64),
                _ => None,
            })
        };
        let [Some(min_hot_count), Some(max_cold_count)] = CUTOFFS.map(find_threshold) else { return Ok(None) };
        let max_branch_counts = fragments.iter().map(|fragment| match &fragment.0 {
            FragmentKind::Function(function) => function.max_branch_count,
            _ => 0,
        });
        Ok(Some(Profile { min_hot_count, max_cold_count, max_branch_counts: max_branch_counts.collect() }))
    }

    /// A function is hot if one of its blocks is, and cold if all of them are.
    pub(super) fn get_profile_hotness(&self, id: GlobalId) -> Result<Option<Hotness>> {
        let (Some(profile), Some(node)) = (&self.profile, self.module.globals[id].find_attachment(Attachment::Profile))
        else {
            return Ok(None);
        };
        let max_count = match &self.read_metadata(node)?.elements[..] {
            [key, Operand::Int(count @ 0..), ..] if key.as_string() == Some(b"function_entry_count") => {
                match *count as u64 {
                    0 => 0,
                    count => count.max(profile.max_branch_counts[id.as_u32() as usize]),
                }
            }
            _ => return Ok(None),
        };
        Ok(if max_count >= profile.min_hot_count {
            Some(Hotness::Hot)
        } else {
            (max_count <= profile.max_cold_count).then_some(Hotness::Cold)
        })
    }

    /// Each entry is a call count, with a relocation for the caller and then one for the callee.
    pub(super) fn emit_call_graph_profile(&mut self) -> Result<()> {
        for edge in self.read_child_nodes(self.read_flag_node("CG Profile")?)? {
            let [Operand::Global(caller), Operand::Global(callee), Operand::Int(count)] = edge.elements[..] else {
                continue;
            };
            let header = SectionHeader::new(".llvm.call-graph-profile", SHT_LLVM_CALL_GRAPH_PROFILE, elf::SHF_EXCLUDE);
            let section = self.intern_section(SectionHeader { entry_size: 8, ..header });
            let offset = self.append_bytes(section, (count as u64).to_le_bytes().into());
            for target in [caller, callee].map(|function| self.get_symbol_target(function)) {
                let relocation = Relocation { offset, r_type: NO_RELOCATION, target, addend: 0 };
                self.object.sections[section].relocations.push(relocation);
            }
        }
        Ok(())
    }
}
