//! Reads an operand of `--summary` or `--diff`: an ELF file, an archive, a directory or a saved summary.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use llc_rs::inspect::{self, Detail, Member, SummarySet, escape_name};
use llc_rs::{Failure, Report};
use rayon::prelude::*;

use super::json;
use crate::input::{InputFile, create_read_error};
use crate::output::Destination;

/// The path of the member that represents an archive or directory itself.
const ROOT_PATH: &str = ".";

#[derive(Default)]
pub struct Operand {
    pub path: PathBuf,
    pub files: Vec<InputFile>,
    pub saved: Option<SummarySet>,
    /// A lone ELF file is one member with an empty path.
    members: BTreeMap<String, MemberSource>,
}

enum MemberSource {
    /// An index into `files`, and a range of that file's bytes.
    Bytes(usize, Range<usize>),
    /// A member that has no contents, but one property.
    Property(&'static str, String),
}

impl Operand {
    pub fn open_path(path: &Path, destination: &Destination) -> Result<Self, Failure> {
        let mut operand = Self { path: path.into(), ..Self::default() };
        if path != "-" && path.is_dir() {
            operand.add_directory(destination)?;
        } else {
            let file = InputFile::open_path(Some(path).filter(|&path| path != "-"))?;
            if inspect::is_elf(&file) || inspect::is_archive(&file) {
                operand.add_file(String::new(), file)?;
            } else {
                operand.saved =
                    Some(parse_saved_summary(&file).map_err(|reason| create_error(path.display(), &reason))?);
                operand.files.push(file);
            }
        }
        operand.files.iter().try_for_each(|file| destination.check_differs_from(&file.name, file.metadata.as_ref()))?;
        Ok(operand)
    }

    fn add_directory(&mut self, destination: &Destination) -> Result<(), Failure> {
        self.add_member(ROOT_PATH.into(), MemberSource::Property("type", "directory".into()));
        let root = fs::canonicalize(&self.path).map_err(|error| create_read_error(&self.path, &error))?;
        let base = self.path.clone();
        let mut entries = walkdir::WalkDir::new(&base).min_depth(1).follow_links(true).into_iter();
        while let Some(entry) = entries.next() {
            let path = match &entry {
                Ok(entry) => entry.path(),
                Err(error) => error.path().unwrap_or(&base),
            };
            let name = escape_name(path.strip_prefix(&base).unwrap_or(path).as_os_str().as_bytes());
            // A link is followed only if it leaves the directory. Otherwise its target is a member already.
            let is_external = || fs::canonicalize(path).is_ok_and(|target| !target.starts_with(&root));
            if let Ok(target) = fs::read_link(path)
                && (entry.is_err() || !is_external())
            {
                self.add_member(name, MemberSource::Property("link", escape_name(target.as_os_str().as_bytes())));
                if entry.is_ok_and(|entry| entry.file_type().is_dir()) {
                    entries.skip_current_dir();
                }
                continue;
            }
            let file_type = entry.as_ref().map_err(|error| create_read_error(path, error))?.file_type();
            if file_type.is_file() {
                let file = InputFile::open_path(Some(path))?;
                // The shell creates the empty file of `> DIRECTORY/FILE` before this process starts.
                if !file.is_empty() || destination.check_differs_from(path, file.metadata.as_ref()).is_ok() {
                    self.add_file(name, file)?;
                }
            } else if !file_type.is_dir() {
                self.add_member(name, MemberSource::Property("type", "special file".into()));
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: String, file: InputFile) -> Result<(), Failure> {
        let (file_index, file_size) = (self.files.len(), file.len());
        let archive_members = inspect::is_archive(&file).then(|| inspect::list_archive_members(&file));
        let archive_members =
            archive_members.transpose().map_err(|reason| create_error(file.name.display(), &reason))?;
        let directory = file.name.parent().unwrap_or(Path::new("")).to_owned();
        self.files.push(file);
        let Some(archive_members) = archive_members else {
            self.add_member(path, MemberSource::Bytes(file_index, 0..file_size));
            return Ok(());
        };
        let archive_path = if path.is_empty() { ROOT_PATH.into() } else { path.clone() };
        self.add_member(archive_path, MemberSource::Property("type", "archive".into()));
        let mut name_counts = BTreeMap::new();
        for (name, range) in archive_members {
            let source = match range {
                Some(range) => MemberSource::Bytes(file_index, range),
                None => {
                    self.files.push(InputFile::open_path(Some(&directory.join(OsStr::from_bytes(&name))))?);
                    MemberSource::Bytes(self.files.len() - 1, 0..self.files[self.files.len() - 1].len())
                }
            };
            let name = escape_name(&name);
            let name = if path.is_empty() { name } else { format!("{path}({name})") };
            let ordinal = *name_counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            self.add_member(if ordinal == 1 { name } else { format!("{name} #{ordinal}") }, source);
        }
        Ok(())
    }

    /// Adds a member, and extends its path if a file has the same name as an archive member.
    fn add_member(&mut self, mut path: String, source: MemberSource) {
        while self.members.contains_key(&path) {
            path.push('#');
        }
        self.members.insert(path, source);
    }

    /// Summarises the members whose paths satisfy `includes_member`.
    pub fn build_summary(
        &self,
        detail: Detail,
        includes_member: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<SummarySet, Failure> {
        if let Some(saved) = &self.saved {
            return Ok(saved.clone());
        }
        let summarise_member = |(path, source): (&String, &MemberSource)| match source {
            MemberSource::Property(name, value) => Ok(Member::from_property(path, name, value)),
            MemberSource::Bytes(index, range) => Member::from_bytes(path, &self.files[*index][range.clone()], detail)
                .map_err(|reason| match &**path {
                    "" => create_error(self.path.display(), &reason),
                    _ => create_error(format_args!("{}` in `{}", path, self.path.display()), &reason),
                }),
        };
        let results: Vec<_> =
            self.members.par_iter().filter(|entry| includes_member(entry.0)).map(summarise_member).collect();
        Ok(SummarySet { members: results.into_iter().collect::<Result<_, _>>()? })
    }

    /// Returns the paths of the members that have different bytes in `other`.
    pub fn find_changed_members(&self, other: &Self) -> BTreeSet<&str> {
        let is_changed =
            |path: &&str| matches!((self.get_bytes(path), other.get_bytes(path)), (Some(old), Some(new)) if old != new);
        self.members.keys().map(String::as_str).filter(is_changed).collect()
    }

    fn get_bytes(&self, path: &str) -> Option<&[u8]> {
        match self.members.get(path)? {
            MemberSource::Bytes(index, range) => Some(&self.files[*index][range.clone()]),
            MemberSource::Property(..) => None,
        }
    }
}

fn parse_saved_summary(bytes: &[u8]) -> Result<SummarySet, String> {
    let mut text = String::new();
    let result =
        match encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes).read_to_string(&mut text) {
            Err(error) => Err(error.to_string()),
            Ok(_) if text.trim_start().starts_with('[') => json::parse_summary(&text),
            Ok(_) => SummarySet::parse_text(&text),
        };
    result.map_err(|reason| format!("it is not an ELF file, an archive or a saved summary ({reason})"))
}

fn create_error(name: impl std::fmt::Display, reason: &str) -> Failure {
    Report::error(format!("cannot summarise `{name}`: {reason}")).into()
}
