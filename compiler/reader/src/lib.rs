//! Reads LLVM IR, as text or as bitcode, and verifies it.
//!
//! [`ScannedModule::index_module`] only indexes the module. Function bodies, initialisers and metadata are parsed on demand through its
//! [`Source`].

mod attributes;
mod bitcode;
mod context;
mod floats;
mod intrinsics;
mod ir_builder;
mod keywords;
mod limits;
mod metadata;
mod pool;
mod producer;
mod sanitizers;
mod text;
mod triple;
mod types;
mod verify;

use std::sync::Arc;

use llc_ir::{DebugInfo, Diagnostic, Module, Position, Result, Source, TargetInfo};

pub use producer::describe_newer_producer;
pub use triple::{Triple, find_host_target, parse_triple, select_target};

const BITCODE_SIGNATURE: &[u8] = b"BC\xC0\xDE";
const WRAPPER_SIGNATURE: &[u8] = b"\xDE\xC0\x17\x0B";

#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    /// The targets that a triple can select.
    pub supported_targets: &'static [&'static TargetInfo],
    /// Overrides the module's triple.
    pub target: Option<&'static TargetInfo>,
    pub debug_info: DebugInfo,
}

/// An indexed module and the [`Source`] that parses its contents on demand.
pub struct Input<'a> {
    pub module: Arc<Module>,
    pub source: Box<dyn Source + 'a>,
}

/// Whether `bytes` starts with the bitcode or bitcode wrapper signature.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(BITCODE_SIGNATURE) || bytes.starts_with(WRAPPER_SIGNATURE)
}

/// Returns a replacement for the syntax error `error` if `bytes` is not text, so that no binary data is quoted.
fn diagnose_binary_file(bytes: &[u8], error: &Diagnostic) -> Option<Box<Diagnostic>> {
    let header = &bytes[..bytes.len().min(16)];
    let is_control = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
    let description = match header {
        [0x7f, b'E', b'L', b'F', ..] => "an ELF file",
        _ if header.starts_with(b"!<arch>\n") || header.starts_with(b"!<thin>\n") => "an archive",
        _ if error.position.get_offset()? < header.len() && header.iter().any(is_control) => "a binary file",
        _ => return None,
    };
    let message = format!("expected LLVM IR as text or bitcode, found {description}");
    Some(
        Diagnostic::new_invalid(Position::NONE, message).with_help(
            "objects, archives and shared libraries are inputs of `-filetype=exe`, `--summary` and `--diff`",
        ),
    )
}

/// A module whose top-level entities have been located.
pub struct ScannedModule<'a>(Format<'a>);

enum Format<'a> {
    Text(&'a [u8], text::ModuleIndex),
    Bitcode(bitcode::ModuleIndex<'a>),
}

/// Scans the modules in `bytes`, of which only bitcode can have more than one. Large modules are scanned and indexed on
/// the current rayon thread pool.
pub fn scan_modules(bytes: &[u8]) -> Result<Vec<ScannedModule<'_>>> {
    Ok(if is_bitcode(bytes) {
        bitcode::scan_modules(bytes)?.into_iter().map(|index| ScannedModule(Format::Bitcode(index))).collect()
    } else {
        let index = text::scan_module(bytes).map_err(|error| diagnose_binary_file(bytes, &error).unwrap_or(error))?;
        vec![ScannedModule(Format::Text(bytes, index))]
    })
}

impl<'a> ScannedModule<'a> {
    pub fn get_triple(&self) -> &Triple {
        match &self.0 {
            Format::Text(_, index) => &index.triple,
            Format::Bitcode(index) => &index.triple,
        }
    }

    /// Returns the offset of the module in its file, which is a lower bound of its metadata ids.
    pub fn get_bit_offset(&self) -> u32 {
        match &self.0 {
            Format::Text(..) => 0,
            Format::Bitcode(index) => index.bit_offset,
        }
    }

    /// Adds the globals and named metadata to `empty_module`, which supplies the target and the type table.
    pub fn index_module(self, empty_module: Module, debug_info: DebugInfo) -> Result<Input<'a>> {
        let context = context::Context::new(empty_module, debug_info);
        match self.0 {
            Format::Text(bytes, index) => text::read_module(bytes, index, context),
            Format::Bitcode(index) => bitcode::read_module(index, context),
        }
    }
}
