//! Summarises the linker-visible properties of ELF files and archives, and compares two summaries.

mod archive;
mod demangle;
mod describe;
mod diff;
mod diff_text;
mod linked;
pub(crate) mod names;
mod parsed_object;
mod saved;
mod summary;
mod summary_set;

use object::SymbolIndex;
use object::elf::{self, SectionType};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym, SymbolTable};

pub use self::archive::{ArchiveMember, is_archive, list_archive_members};
pub use self::demangle::demangle_text;
pub use self::diff::{Change, Difference};
pub use self::diff_text::format_differences;
pub use self::saved::SummaryRecord;
pub use self::summary::{Detail, Entry, Fact, Kind, Summary, escape_name};
pub use self::summary_set::{MEMBER_KIND, Member, MemberDifference, SummarySet};

/// Whether `bytes` starts with the ELF signature.
pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&elf::ELFMAG)
}

/// Whether sections of type `sh_type` contain only metadata about other sections and symbols.
pub(crate) fn is_structural(sh_type: SectionType) -> bool {
    use elf::*;
    matches!(sh_type, SHT_NULL | SHT_SYMTAB | SHT_SYMTAB_SHNDX | SHT_STRTAB | SHT_REL | SHT_RELA | SHT_CREL | SHT_GROUP)
}

/// Returns the signature name of `group`. The GNU assembler may use an unnamed section symbol as the signature, in
/// which case this is the section name.
pub(crate) fn get_group_signature<'d, Elf: FileHeader>(
    sections: &SectionTable<'d, Elf>,
    symbols: &SymbolTable<'d, Elf>,
    group: &Elf::SectionHeader,
    endian: Elf::Endian,
) -> object::Result<&'d [u8]> {
    let index = SymbolIndex(group.sh_info(endian) as usize);
    let symbol = symbols.symbol(index)?;
    match symbols.symbol_section(endian, symbol, index)? {
        Some(section) if symbol.st_type() == elf::STT_SECTION => {
            sections.section_name(endian, sections.section(section)?)
        }
        _ => symbols.symbol_name(endian, symbol),
    }
}
