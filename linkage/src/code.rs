//! The output of code generation for one function.

use gimli::write::CallFrameInstruction;
use llc_ir::{GlobalId, Position, Value};

/// The machine code of one function. Offsets are relative to the start of `bytes`.
#[derive(Debug, Default)]
pub struct MachineCode {
    /// The entry point is at offset 0.
    pub bytes: Vec<u8>,
    /// The minimum alignment of `bytes`, independent of the IR `align` attribute.
    pub alignment: u32,
    pub relocations: Vec<CodeRelocation>,
    pub constants: ConstantPool,
    /// The source index and the offset of each block whose address may be taken. The last entry for an index counts.
    pub block_addresses: Vec<(u32, u32)>,
    /// CFI instructions relative to the target's default CIE, sorted by code offset.
    pub cfi_instructions: Vec<(u32, CallFrameInstruction)>,
    /// Whether the return address is signed with the AArch64 B key, which requires a separate CIE.
    pub signs_with_b_key: bool,
    /// Present if the function has a landing pad.
    pub exceptions: Option<ExceptionTable>,
    /// Input for the system assembler. For a `naked` function it is the entire body, and `bytes` is empty.
    pub assembly: Vec<AssemblySnippet>,
    pub stack_maps: Option<StackMaps>,
    /// The number of bytes that the function allocates on the stack, if it is constant.
    pub frame_size: Option<u64>,
    /// Empty unless debug information is enabled.
    pub debug: DebugMap,
}

#[derive(Clone, Debug)]
pub struct AssemblySnippet {
    pub position: Position,
    pub text: Vec<u8>,
    /// The range of the function's code that the assembled text fills. Without one, it follows the function.
    pub placement: Option<std::ops::Range<u32>>,
}

impl AssemblySnippet {
    pub(crate) const MARKER_PREFIX: &str = ".Lllc_rs.marker.";

    /// Returns a label definition whose offset becomes entry `index` of [`SnippetLayout::marker_offsets`].
    pub fn format_marker(statement_id: usize, index: usize) -> String {
        format!("{}{statement_id}.{index}:", Self::MARKER_PREFIX)
    }
}

/// The result of assembling one [`AssemblySnippet`].
#[derive(Clone, Debug, Default)]
pub struct SnippetLayout {
    pub size: u32,
    pub alignment: u32,
    pub marker_offsets: Vec<u32>,
}

/// The read-only data of one function.
#[derive(Debug, Default)]
pub struct ConstantPool {
    pub bytes: Vec<u8>,
    pub alignment: u32,
    /// The offset in `bytes` of each table, and the code offsets of its targets. An entry is the 32-bit distance from
    /// the start of its table to its target.
    pub jump_tables: Vec<(u32, Vec<u32>)>,
}

impl ConstantPool {
    /// Returns the offset of the new constant.
    pub fn add_constant(&mut self, bytes: &[u8], alignment: u32) -> u32 {
        let offset = (self.bytes.len() as u32).next_multiple_of(alignment);
        self.bytes.resize(offset as usize, 0);
        self.bytes.extend_from_slice(bytes);
        self.alignment = self.alignment.max(alignment);
        offset
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeRelocation {
    pub offset: u32,
    /// An `R_X86_64_*` or `R_AARCH64_*` number.
    pub r_type: u32,
    pub target: SymbolRef,
    pub addend: i64,
}

/// The target of a code relocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SymbolRef {
    Global(GlobalId),
    /// A block of this module's definition of a function, by its index in the source.
    Block(GlobalId, u32),
    /// The start of the current function's constant pool.
    Constants,
    /// No symbol: the relocation marks the trap of a kCFI check, for `.kcfi_traps`.
    KcfiTrap,
    /// A symbol resolved by name: to a module global, otherwise to an assembly label, otherwise to an undefined symbol.
    Named(std::borrow::Cow<'static, str>),
}

/// The addressing method that code uses for a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AccessModel {
    /// A PC-relative address, or a direct call that the linker may redirect to the PLT.
    Direct,
    /// A load from the symbol's GOT entry.
    Got,
    /// A sign-extended 32-bit immediate.
    Absolute32,
    /// A 64-bit immediate.
    Absolute64,
}

/// The contents of a function's LSDA.
#[derive(Debug, Default)]
pub struct ExceptionTable {
    /// The calls that have a landing pad, sorted by offset.
    pub call_sites: Vec<CallSite>,
    pub landing_pads: Vec<LandingPad>,
    /// The type info for selector `n` is at index `n - 1`. `None` is a catch-all.
    pub type_infos: Vec<Option<GlobalId>>,
}

#[derive(Clone, Debug)]
pub struct CallSite {
    /// The call instruction alone, so that asynchronous unwinding from an earlier instruction finds no handler.
    pub range: std::ops::Range<u32>,
    /// The code offset of the landing pad.
    pub handler: u32,
    /// An index into `landing_pads`.
    pub landing_pad: u32,
}

#[derive(Debug)]
pub struct LandingPad {
    pub clauses: Vec<Clause>,
    pub cleanup: bool,
}

/// A landing pad clause. Types are represented by their selector values.
#[derive(Debug)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
}

/// The `.llvm_stackmaps` records of one function.
#[derive(Debug, Default)]
pub struct StackMaps {
    /// `u64::MAX` if the frame has no fixed size.
    pub frame_size: u64,
    pub records: Vec<StackMapRecord>,
}

#[derive(Debug)]
pub struct StackMapRecord {
    pub id: u64,
    pub offset: u32,
    pub locations: Vec<StackMapLocation>,
}

/// Registers are identified by DWARF register number.
#[derive(Clone, Copy, Debug)]
pub enum StackMapLocation {
    Constant(i64),
    /// The value is in the low `size` bytes of `register`.
    Register {
        register: u16,
        size: u16,
    },
    /// The value is `register + offset`.
    Direct {
        register: u16,
        offset: i32,
    },
    /// The value is the `size` bytes at `register + offset`.
    Indirect {
        register: u16,
        offset: i32,
        size: u16,
    },
}

/// Maps machine code offsets to the IR values that generated them.
#[derive(Debug, Default)]
pub struct DebugMap {
    /// The offset after the prologue, where the code of the first IR instruction starts.
    pub prologue_end: u32,
    /// The code range of each IR instruction, sorted by offset. Code such as register moves is in no range.
    pub instructions: Vec<(std::ops::Range<u32>, Value)>,
    /// The allocas and `byval` parameters that have a fixed offset from the frame pointer.
    pub frame_slots: Vec<(Value, i64)>,
    /// The allocated locations of the values that debug records reference, sorted by value and then by offset.
    pub value_locations: Vec<(Value, std::ops::Range<u32>, ValueLocation)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueLocation {
    /// A DWARF register number.
    Register(u16),
    /// In memory at this offset from the canonical frame address.
    CfaOffset(i64),
}
