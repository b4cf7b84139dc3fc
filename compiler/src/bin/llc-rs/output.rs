//! Writes the output to standard output, or replaces a file atomically.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use llc_rs::{Failure, Report};

use crate::input::is_same_file;
use crate::signals::{self, DeferredSignals};

/// The permission bits of new files, before the umask is applied.
const DATA_FILE_MODE: u32 = 0o666;
const EXECUTABLE_FILE_MODE: u32 = 0o777;
/// Linux's limit on the length of a chain of symbolic links.
const MAX_SYMLINK_COUNT: usize = 40;

pub enum Destination {
    Stdout,
    File(PathBuf),
}

impl Destination {
    pub fn is_terminal(&self) -> bool {
        matches!(self, Self::Stdout) && io::stdout().is_terminal()
    }

    /// Fails if the destination is the regular file that `input` describes.
    pub fn check_differs_from(&self, name: &Path, input: Option<&Metadata>) -> Result<(), Failure> {
        let output = match self {
            Self::Stdout => open_stdout().and_then(|file| file.metadata()),
            Self::File(path) => fs::metadata(path),
        };
        if output.is_ok_and(|output| output.is_file() && input.is_some_and(|input| is_same_file(input, &output))) {
            return Err(Report::error(format!("the output would overwrite the input, `{}`", name.display())).into());
        }
        Ok(())
    }

    pub fn write_output(&self, write_contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        self.write_with_mode(DATA_FILE_MODE, write_contents)
    }

    pub fn write_executable(&self, mut contents: File) -> Result<(), Failure> {
        self.write_with_mode(EXECUTABLE_FILE_MODE, |out| io::copy(&mut contents, out).map(drop))
    }

    fn write_with_mode(
        &self,
        mode: u32,
        write_contents: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let (result, name) = match self {
            Self::Stdout => (open_stdout().and_then(|mut file| write_contents(&mut file)), Path::new("<stdout>")),
            Self::File(path) => (write_file(path, mode, write_contents), &**path),
        };
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            signals::terminate_with_signal(libc::SIGPIPE);
        }
        result.map_err(|error| Report::error(format!("cannot write `{}`: {error}", name.display())).into())
    }
}

/// Bypasses `Stdout`, whose line buffering would scan an object for newlines.
fn open_stdout() -> io::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
}

fn write_file(path: &Path, mode: u32, write_contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let Some(path) = find_replaceable_path(path) else { return write_contents(&mut File::create(path)?) };
    let _signals = DeferredSignals::new();
    let directory = get_parent_directory(&path);
    let create_file = |path: &Path| File::options().write(true).create_new(true).mode(mode).open(path);
    let mut temporary = match tempfile::Builder::new().prefix(".llc-rs-").make_in(directory, create_file) {
        Ok(temporary) => temporary,
        Err(_) if !directory.try_exists()? => {
            return Err(io::Error::other(format!("the directory `{}` does not exist", directory.display())));
        }
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem) => {
            let file = File::options().write(true).open(&path).map_err(|_| error)?;
            let mut contents = Vec::new();
            write_contents(&mut contents)?;
            return overwrite_file(&file, &contents);
        }
        Err(error) => return Err(error),
    };
    write_contents(temporary.as_file_mut())?;
    if signals::is_interrupted() || exchange_files(temporary.path(), &path) {
        return Ok(());
    }
    // A mount point, or another user's file in a sticky directory, can be written but not replaced.
    temporary.persist(&path).map(drop).or_else(|failure| {
        let file = File::options().write(true).open(&path).map_err(|_| failure.error)?;
        overwrite_file(&file, &fs::read(failure.file.path())?)
    })
}

/// Follows symbolic links, including dangling ones. Returns `None` for a device, a pipe or an open file descriptor
/// such as `/dev/stdout`, which must be written through.
fn find_replaceable_path(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_SYMLINK_COUNT {
        if fs::symlink_metadata(&path).ok().is_none_or(|existing| existing.is_file()) {
            return Some(path);
        }
        let directory = fs::canonicalize(get_parent_directory(&path)).ok().filter(|path| !path.starts_with("/proc"))?;
        path = directory.join(fs::read_link(&path).ok()?);
    }
    None
}

fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Overwrites `file` in place. The bytes past its old end are written first, so that a full disk leaves it unmodified.
fn overwrite_file(file: &File, contents: &[u8]) -> io::Result<()> {
    let old_size = file.metadata()?.len();
    let (head, tail) = contents.split_at(contents.len().min(old_size as usize));
    file.write_all_at(tail, old_size).inspect_err(|_| _ = file.set_len(old_size))?;
    file.write_all_at(head, 0)?;
    file.set_len(contents.len() as u64)
}

/// Atomically swaps `first` and `second` if both exist. Renaming one over the other would make ext4 start writeback,
/// which takes as long as compiling a small module.
#[cfg(target_os = "linux")]
fn exchange_files(first: &Path, second: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    renameat_with(CWD, first, CWD, second, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn exchange_files(_: &Path, _: &Path) -> bool {
    false
}
