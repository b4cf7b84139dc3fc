//! Patch sites: positions in Cranelift's output where llc-rs inserts its own machine code.
//!
//! Cranelift emits a call to a placeholder symbol. The machine-code stage replaces it.

use std::sync::Arc;

use gimli::write::CallFrameInstruction;
use llc_linkage::SymbolRef;

use crate::machine::RegisterMask;
use crate::{Code, Reg, Slot};

pub enum PatchSite {
    Code(Code),
    /// A variadic call in the C calling convention that must pass the count of vector argument registers, or a call
    /// with a kCFI check.
    NativeCall {
        callee: BranchTarget,
        vector_count: Option<u8>,
    },
    /// The first instruction of a function that must save registers before Cranelift uses them.
    Entry {
        saved_registers: Vec<RegisterSlot>,
    },
    /// `[] -> [address]`. With `skips_arguments`, the result is the stack top: the end of the outgoing arguments.
    ReadStackPointer {
        skips_arguments: bool,
    },
    /// `[top] -> []`. `probes` must be set only if the stack grows.
    SetStackTop {
        probes: bool,
    },
    Inline(Arc<InlineCode>),
    Call(Box<CustomCall>),
    Exit(Box<CustomExit>),
}

#[derive(Clone, Debug)]
pub enum BranchTarget {
    Symbol(SymbolRef),
    /// An indirect branch to the address stored in `slot`, which traps if the target has another `kcfi_type`.
    Pointer {
        slot: Slot,
        kcfi_type: Option<u32>,
    },
    /// Machine code that is emitted instead of a call.
    Inline(Code),
}

/// The stack slot that `register` is loaded from or stored to.
#[derive(Clone, Copy, Debug)]
pub struct RegisterSlot {
    pub register: Reg,
    pub size: u8,
    pub slot: Slot,
}

/// Stack arguments, laid out in `slot` after a 16-byte header.
#[derive(Clone, Copy, Debug)]
pub struct StackArgumentArea {
    pub slot: Slot,
    pub size: u32,
    pub align: u32,
}

impl StackArgumentArea {
    /// The header stores the stack pointer during a call, and the frame record during a tail call.
    pub const HEADER_SIZE: u32 = 16;
}

/// A call that Cranelift cannot emit. Its operands are passed through stack slots, and Cranelift treats every register
/// as clobbered.
#[derive(Clone, Debug)]
pub struct CustomCall {
    pub callee: BranchTarget,
    pub arguments: Vec<RegisterSlot>,
    pub results: Vec<RegisterSlot>,
    pub stack: StackArgumentArea,
    pub vector_count: Option<u8>,
    pub callee_pops: bool,
    pub clobbers_frame_pointer: bool,
    /// The code after the first return may reuse a spill slot that is still live after the second, so the spill area is
    /// saved before the call and restored after each return.
    pub returns_twice: bool,
}

/// A tail call, or a return that Cranelift cannot emit.
#[derive(Clone, Debug)]
pub struct CustomExit {
    /// `None` for a return.
    pub callee: Option<BranchTarget>,
    /// Loaded in reverse order, after the callee-saved registers.
    pub registers: Vec<RegisterSlot>,
    pub stack: Option<StackArgumentArea>,
    pub vector_count: Option<u8>,
    /// The size of the stack arguments that the function pops, minus the size that a tail callee pops.
    pub popped_bytes: i32,
    /// If set, `popped_bytes` is the size of the error code.
    pub is_interrupt_return: bool,
}

impl CustomExit {
    /// Whether nothing but the function's ordinary epilogue precedes the jump.
    pub fn has_plain_epilogue(&self) -> bool {
        self.registers.is_empty() && self.stack.is_none() && self.popped_bytes == 0
    }
}

/// Code whose operands the machine-code stage puts in registers. Operand `n` passes through operand slot `n`.
pub struct InlineCode {
    pub operands: Vec<InlineOperand>,
    /// The registers that it changes, apart from its outputs.
    pub clobbers: RegisterMask,
    pub body: InlineBody,
}

#[derive(Clone, Copy)]
pub struct InlineOperand {
    pub register: OperandRegister,
    pub is_input: bool,
    pub is_output: bool,
}

/// The operands of one [`InlineCode`] are either all fixed, or none is and at most one is an output.
#[derive(Clone, Copy)]
pub enum OperandRegister {
    /// A bit index in a [`RegisterMask`].
    Fixed(u8),
    Any {
        is_vector: bool,
    },
}

/// Encodes one instruction, given the register number of each operand.
pub type InstructionEncoder = Box<dyn Fn(&[u8]) -> Code + Send + Sync>;

pub enum InlineBody {
    Instruction(InstructionEncoder),
    Assembly(AssemblyBlock),
}

pub struct AssemblyBlock {
    /// The index of the template in the function's assembly.
    pub index: u32,
    pub layout: TemplateLayout,
    /// The operands that have no operand slot.
    pub inputs: Vec<RegisterSlot>,
    pub outputs: Vec<RegisterSlot>,
    /// Follows the stores of `outputs`.
    pub suffix: Code,
    pub clobbers_frame_pointer: bool,
}

impl AssemblyBlock {
    /// Whether every register that it uses is an operand or a clobber of its [`InlineCode`].
    pub fn uses_only_operands(&self) -> bool {
        self.inputs.is_empty() && self.outputs.is_empty() && !self.clobbers_frame_pointer
    }
}

/// Offsets are from the start of the assembled template.
#[derive(Clone)]
pub struct TemplateLayout {
    pub size: u32,
    pub alignment: u32,
    pub cfi_instructions: Vec<(u32, CallFrameInstruction)>,
    /// The source index of each `callbr` destination, and the offset that stands for its address.
    pub labels: Vec<(u32, u32)>,
}
