//! Lists the members of an `ar` archive.

use std::ops::Range;

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

/// The name of a member and the range of its bytes. A member of a thin archive has no range: its name is its path,
/// relative to the archive.
pub type ArchiveMember = (Vec<u8>, Option<Range<usize>>);

pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC)
}

pub fn list_archive_members(bytes: &[u8]) -> Result<Vec<ArchiveMember>, String> {
    let list_members = || -> object::Result<_> {
        let members = ArchiveFile::parse(bytes)?.members().map(|member| {
            let member = member?;
            let (start, size) = (member.file_range().0 as usize, member.data(bytes)?.len());
            Ok((member.name().to_vec(), (!member.is_thin()).then_some(start..start + size)))
        });
        members.collect()
    };
    list_members().map_err(|error| format!("it is damaged: {error}"))
}
