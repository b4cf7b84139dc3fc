//! Memory-maps input files, and detects a change to one while it is in use.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use llc_rs::{Failure, Report};
use memmap2::Mmap;

use crate::signals;

/// Whether a page of a mapped input could not be read, and was replaced with zeros.
static HAS_UNREADABLE_PAGE: AtomicBool = AtomicBool::new(false);

pub struct InputFile {
    pub name: PathBuf,
    /// The metadata at the time of opening, if the input is a regular file.
    pub metadata: Option<Metadata>,
    contents: Box<dyn Deref<Target = [u8]> + Sync>,
}

impl Deref for InputFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.contents
    }
}

impl InputFile {
    /// Opens the file at `path`, or reads standard input if `path` is `None`.
    pub fn open_path(path: Option<&Path>) -> Result<Self, Failure> {
        let name = path.unwrap_or(Path::new("<stdin>"));
        let read_file = || -> io::Result<Self> {
            let mut file = match path {
                Some(path) => File::open(path)?,
                None => io::stdin().as_fd().try_clone_to_owned()?.into(),
            };
            let metadata = Some(file.metadata()?).filter(Metadata::is_file);
            // Standard input is never mapped, because its file offset may not be zero.
            if path.is_some() && metadata.as_ref().is_some_and(|metadata| metadata.len() > 0) {
                install_bus_error_handler();
                // SAFETY: the bytes are only parsed, and `check_unchanged` discards the result if they were modified.
                if let Ok(map) = unsafe { Mmap::map(&file) } {
                    return Ok(Self { name: name.into(), metadata, contents: Box::new(map) });
                }
            }
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(Self { name: name.into(), metadata, contents: Box::new(bytes) })
        };
        read_file().map_err(|error| create_read_error(name, &error))
    }

    /// Fails if the file was written to since it was opened. Replacing it with another file is harmless.
    pub fn check_unchanged(&self) -> Result<(), Failure> {
        let get_version = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        let is_modified = self.metadata.as_ref().is_some_and(|old| {
            fs::metadata(&self.name).is_ok_and(|new| is_same_file(old, &new) && get_version(old) != get_version(&new))
        });
        if is_modified {
            return Err(create_read_error(&self.name, &"the file changed while it was being read"));
        }
        Ok(())
    }
}

/// Fails if any of `inputs` changed, or if a page of a mapped input was unreadable.
pub fn check_inputs_unchanged<'a>(inputs: impl IntoIterator<Item = &'a InputFile>) -> Result<(), Failure> {
    inputs.into_iter().try_for_each(InputFile::check_unchanged)?;
    if HAS_UNREADABLE_PAGE.load(SeqCst) {
        return Err(Report::error("an input file was truncated or became unreadable while it was being read").into());
    }
    Ok(())
}

pub fn is_same_file(first: &Metadata, second: &Metadata) -> bool {
    (first.dev(), first.ino()) == (second.dev(), second.ino())
}

pub fn create_read_error(path: &Path, reason: &dyn std::fmt::Display) -> Failure {
    Report::error(format!("cannot read `{}`: {reason}", path.display())).into()
}

/// Accessing a mapped page past the end of a truncated file raises `SIGBUS`. The handler maps zeros in its place, so
/// that the failure is reported through the normal path, which also removes temporary files.
fn install_bus_error_handler() {
    static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn replace_page(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        let (page_size, flags) = (PAGE_SIZE.load(SeqCst), libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the kernel passes a valid `info`. With `BUS_ADRERR`, the page has no accessible contents to lose.
        let is_replaced = unsafe {
            let page = (*info).si_addr().map_addr(|address| address & !(page_size - 1));
            (*info).si_code == libc::BUS_ADRERR && libc::mmap(page, page_size, libc::PROT_READ, flags, -1, 0) == page
        };
        HAS_UNREADABLE_PAGE.store(true, SeqCst);
        if !is_replaced {
            signals::terminate_with_signal(signal);
        }
    }

    static INSTALLATION: Once = Once::new();
    // SAFETY: an all-zero `sigaction` is valid, and the handler makes only async-signal-safe system calls.
    INSTALLATION.call_once(|| unsafe {
        PAGE_SIZE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, SeqCst);
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (replace_page as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGBUS, &action, std::ptr::null_mut());
    });
}
