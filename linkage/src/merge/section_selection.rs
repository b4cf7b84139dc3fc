//! Selects the section of each global, using the same rules as llc.

use llc_ir::metadata::Operand;
use llc_ir::{Align, Attachment, ComdatSelectionKind, Diagnostic, FunctionFlags, Global, GlobalId, OptLevel, Result};
use object::elf::{self, SectionFlags, SectionType};

use super::profile::Hotness;
use super::{Merge, create_unsupported_error};
use crate::model::*;
use crate::plan::has_section_prefix;

const SHT_LLVM_OFFLOADING: SectionType = SectionType(0x6fff_4c0b);

/// The classification of section contents, as in LLVM's `SectionKind`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SectionKind {
    Text,
    ReadOnly,
    /// Mergeable strings with this character size and alignment.
    MergeableStrings(u64, Align),
    /// Mergeable constants of this size in bytes.
    MergeableConstants(u64),
    /// Read-only after dynamic relocation.
    RelRo,
    Data,
    Bss,
    ThreadData,
    ThreadBss,
    Metadata,
    Excluded,
}

impl SectionKind {
    fn get_flags(self) -> SectionFlags {
        match self {
            Self::Text => elf::SHF_ALLOC | elf::SHF_EXECINSTR,
            Self::ReadOnly => elf::SHF_ALLOC,
            Self::MergeableStrings(..) => elf::SHF_ALLOC | elf::SHF_MERGE | elf::SHF_STRINGS,
            Self::MergeableConstants(_) => elf::SHF_ALLOC | elf::SHF_MERGE,
            Self::RelRo | Self::Data | Self::Bss => elf::SHF_ALLOC | elf::SHF_WRITE,
            Self::ThreadData | Self::ThreadBss => elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_TLS,
            Self::Metadata => SectionFlags(0),
            Self::Excluded => elf::SHF_EXCLUDE,
        }
    }

    fn get_entry_size(self) -> u64 {
        if let Self::MergeableStrings(size, _) | Self::MergeableConstants(size) = self { size } else { 0 }
    }

    fn get_default_section_name(self, is_large: bool) -> Name<'static> {
        let (small, large) = match self {
            Self::Text => (".text", ".ltext"),
            Self::RelRo => (".data.rel.ro", ".ldata.rel.ro"),
            Self::Data => (".data", ".ldata"),
            Self::Bss => (".bss", ".lbss"),
            Self::ThreadData => (".tdata", ".tdata"),
            Self::ThreadBss => (".tbss", ".tbss"),
            _ => (".rodata", ".lrodata"),
        };
        let prefix = if is_large { large } else { small };
        match self {
            Self::MergeableStrings(1, Align::ONE) if !is_large => b".rodata.str1.1".into(),
            Self::MergeableStrings(size, align) => {
                format!("{prefix}.str{size}.{}", align.to_bytes()).into_bytes().into()
            }
            Self::MergeableConstants(size) => format!("{prefix}.cst{size}").into_bytes().into(),
            _ => prefix.as_bytes().into(),
        }
    }

    /// Returns the kind that the section name `name` implies, or `self` if it implies none.
    fn refine_by_section_name(self, name: &[u8]) -> Self {
        let matches_prefix = |prefix: &str, linkonce_prefix: &str| {
            let rest = name.strip_prefix(b".gnu.linkonce.").or(name.strip_prefix(b".llvm.linkonce."));
            has_section_prefix(name, prefix) || rest.is_some_and(|rest| rest.starts_with(linkonce_prefix.as_bytes()))
        };
        match name {
            b"__llvm_covmap" | b"__llvm_covfun" | b"__llvm_covdata" | b"__llvm_covnames" | b".llvmbc" | b".llvmcmd" => {
                Self::Metadata
            }
            _ if matches_prefix(".bss", "b.") || matches_prefix(".sbss", "sb.") => Self::Bss,
            _ if matches_prefix(".tdata", "td.") => Self::ThreadData,
            _ if matches_prefix(".tbss", "tb.") => Self::ThreadBss,
            _ => self,
        }
    }

    pub fn get_section_type(self, name: &[u8]) -> SectionType {
        let by_name = [
            (".init_array", elf::SHT_INIT_ARRAY),
            (".fini_array", elf::SHT_FINI_ARRAY),
            (".preinit_array", elf::SHT_PREINIT_ARRAY),
            (".llvm.offloading", SHT_LLVM_OFFLOADING),
            (".llvm.lto", elf::SHT_LLVM_LTO),
        ];
        match by_name.iter().find(|entry| has_section_prefix(name, entry.0)) {
            Some(entry) => entry.1,
            None if name.starts_with(b".note") => elf::SHT_NOTE,
            None if matches!(self, Self::Bss | Self::ThreadBss) => elf::SHT_NOBITS,
            None => elf::SHT_PROGBITS,
        }
    }

    /// Returns the section name from the `section` property of `global` or from its `#pragma clang section` attributes.
    fn get_explicit_section_name(self, global: &Global) -> Option<&[u8]> {
        let attribute = match self {
            Self::Bss => "bss-section",
            Self::Data => "data-section",
            Self::RelRo => "relro-section",
            Self::ReadOnly | Self::MergeableStrings(..) | Self::MergeableConstants(_) => "rodata-section",
            _ => return global.section.as_deref(),
        };
        global.attributes.get_string(attribute).map(str::as_bytes).or(global.section.as_deref())
    }
}

impl<'a> Merge<'a> {
    pub(super) fn select_section(&mut self, id: GlobalId, kind: SectionKind) -> Result<SectionId> {
        let global = &self.module.globals[id];
        // A program has only one RELRO segment, and it contains no large section.
        let has_explicit_placement =
            global.section.is_some() || global.as_variable().is_some_and(|variable| variable.code_model.is_some());
        let is_large = self.plan.is_large(global) && (kind != SectionKind::RelRo || has_explicit_placement);
        let is_retained = self.retained.contains(&id);
        let link = self.get_associated_target(global)?;
        let needs_unique_section = is_retained || link.is_some();
        let (name, kind) = match kind.get_explicit_section_name(global).filter(|name| !name.is_empty()) {
            Some(name) => (name.into(), kind.refine_by_section_name(name)),
            None => (self.build_implicit_section_name(id, kind, is_large, needs_unique_section)?, kind),
        };
        if name.contains(&0) {
            return Err(create_unsupported_error(
                global,
                format_args!("section name `{}` contains a NUL byte", name.escape_ascii()),
            ));
        }
        let mut flags = kind.get_flags();
        for (applies, flag) in
            [(is_large, SHF_X86_64_LARGE), (is_retained, elf::SHF_GNU_RETAIN), (link.is_some(), elf::SHF_LINK_ORDER)]
        {
            if applies {
                flags |= flag;
            }
        }
        let (sh_type, entry_size) = match self.read_integer_pair(global, Attachment::ElfSectionProperties)? {
            Some([sh_type, entry_size]) => (SectionType(sh_type), entry_size.into()),
            None => (kind.get_section_type(&name), kind.get_entry_size()),
        };
        let group = self.get_comdat_group(global);
        let header = SectionHeader { name, sh_type, flags, entry_size, group };
        // The section name of a comdat member includes its symbol name, so the section is never shared.
        let is_unique = needs_unique_section || group.is_some() && global.section.is_none();
        let section = if is_unique { self.create_section(header) } else { self.intern_section(header) };
        self.object.sections[section].link = link;
        Ok(section)
    }

    pub(super) fn get_comdat_group(&mut self, global: &Global) -> Option<GroupId> {
        let comdat = &self.module.comdats[global.comdat?];
        let signature = self.intern_symbol((*comdat.name).into());
        Some(self.intern_group(signature, comdat.selection == ComdatSelectionKind::Any))
    }

    fn build_implicit_section_name(
        &self,
        id: GlobalId,
        kind: SectionKind,
        is_large: bool,
        needs_unique_section: bool,
    ) -> Result<Name<'a>> {
        let global = &self.module.globals[id];
        let is_split = match kind {
            SectionKind::Text => self.plan.sections.function_sections,
            _ => self.plan.sections.data_sections && kind.get_entry_size() == 0,
        };
        let symbol =
            (is_split || needs_unique_section || global.comdat.is_some()).then(|| self.plan.get_symbol_name(id));
        let prefix = kind.get_default_section_name(is_large);
        Ok(match (self.get_section_prefix(id)?, symbol) {
            (None, None) => prefix,
            (None, Some(symbol)) => [&prefix, symbol].join(&b'.').into(),
            // The trailing dot distinguishes `.text.hot.` from the section of a function named `hot`.
            (Some(hotness_prefix), symbol) => [&prefix, &hotness_prefix, symbol.unwrap_or_default()].join(&b'.').into(),
        })
    }

    /// Returns the prefix, such as `hot` or `unlikely`, by which linkers group hot and cold code.
    fn get_section_prefix(&self, id: GlobalId) -> Result<Option<Name<'a>>> {
        let global = &self.module.globals[id];
        let flags = global.attributes.flags;
        if self.plan.level != OptLevel::None && !flags.contains(FunctionFlags::OPT_NONE) {
            let hotness = self.get_profile_hotness(id)?;
            if flags.contains(FunctionFlags::HOT) || hotness == Some(Hotness::Hot) {
                return Ok(Some(b"hot".into()));
            } else if flags.contains(FunctionFlags::COLD) || hotness == Some(Hotness::Cold) {
                return Ok(Some(b"unlikely".into()));
            }
        }
        let Some(node) = global.find_attachment(Attachment::SectionPrefix) else { return Ok(None) };
        Ok(match self.read_metadata(node)?.elements.pop() {
            Some(Operand::String(prefix)) => Some(prefix),
            _ => None,
        })
    }

    /// Reads the attachment `kind` of `global`, which must be a pair of 32-bit integers.
    pub(super) fn read_integer_pair(&self, global: &Global, kind: Attachment) -> Result<Option<[u32; 2]>> {
        let Some(node) = global.find_attachment(kind) else { return Ok(None) };
        let node = self.read_metadata(node)?;
        match node.elements[..] {
            [Operand::Int(first), Operand::Int(second)] => Ok(Some([first as u32, second as u32])),
            _ => Err(Diagnostic::new_invalid(node.position, "expected a metadata node of two `i32` constants")),
        }
    }

    /// Returns the `SHF_LINK_ORDER` target from the `!associated` metadata of `global`.
    fn get_associated_target(&self, global: &Global) -> Result<Option<Target>> {
        let Some(node) = global.find_attachment(Attachment::Associated) else { return Ok(None) };
        Ok(Some(match self.read_metadata(node)?.elements.first() {
            Some(&Operand::Global(other)) => self.get_symbol_target(other),
            _ => Target::Null,
        }))
    }
}
