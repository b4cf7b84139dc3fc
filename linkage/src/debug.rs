//! The output of the DWARF writer.

use gimli::SectionId;
use llc_ir::GlobalId;

/// A non-allocated debug section. `.debug_str` contains mergeable strings.
#[derive(Debug)]
pub struct DebugSection {
    pub id: SectionId,
    /// The section contents as consecutive chunks, which are never copied into one buffer.
    pub chunks: Vec<DebugChunk>,
}

#[derive(Debug, Default)]
pub struct DebugChunk {
    /// Relocated fields are zero.
    pub bytes: Vec<u8>,
    pub relocations: Vec<DebugRelocation>,
}

#[derive(Clone, Copy, Debug)]
pub struct DebugRelocation {
    /// Relative to the start of the chunk.
    pub offset: u32,
    /// 4 or 8 bytes.
    pub size: u8,
    pub target: DebugTarget,
    pub addend: i64,
}

/// A referenced global must be defined in this object: see [`crate::Plan::has_definition`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugTarget {
    /// The address of the first byte of a function's [`crate::MachineCode`].
    Code(GlobalId),
    /// The address of a variable.
    Global(GlobalId),
    /// The offset of a thread-local variable in its module's TLS block. x86-64 only.
    ThreadLocal(GlobalId),
    /// The start of a debug section.
    Section(SectionId),
}
