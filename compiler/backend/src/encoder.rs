//! Encodes the instructions that llc-rs emits directly because Cranelift cannot.

use gimli::write::CallFrameInstruction;
use llc_ir::{GlobalId, TlsModel};
use llc_linkage::{AccessModel, CodeRelocation, SymbolRef};

use crate::features::Subtarget;
use crate::{IndirectBranchKind, Reg, RegisterInfo};

/// A machine code buffer with its relocations and CFI instructions.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub bytes: Vec<u8>,
    pub relocations: Vec<CodeRelocation>,
    pub cfi_instructions: Vec<(u32, CallFrameInstruction)>,
}

impl Code {
    pub fn get_offset(&self) -> u32 {
        self.bytes.len() as u32
    }

    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn write_word(&mut self, word: u32) {
        self.write_bytes(&word.to_le_bytes());
    }

    pub fn read_word(&self, offset: u32) -> u32 {
        u32::from_le_bytes(
            *self.bytes[offset as usize..].first_chunk().expect("`offset + 4` is within the code buffer"),
        )
    }

    pub fn overwrite_bytes(&mut self, offset: u32, bytes: &[u8]) {
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn add_relocation(&mut self, offset: u32, r_type: object::elf::RelocationType, target: SymbolRef, addend: i64) {
        self.relocations.push(CodeRelocation { offset, r_type: r_type.0, target, addend });
    }

    /// Adds a CFI instruction that takes effect at the next machine instruction.
    pub fn add_cfi(&mut self, instruction: CallFrameInstruction) {
        self.cfi_instructions.push((self.get_offset(), instruction));
    }

    pub fn append(&mut self, other: &Code) {
        let base = self.get_offset();
        self.write_bytes(&other.bytes);
        self.relocations.extend(
            other
                .relocations
                .iter()
                .map(|relocation| CodeRelocation { offset: base + relocation.offset, ..relocation.clone() }),
        );
        self.cfi_instructions
            .extend(other.cfi_instructions.iter().map(|(offset, instruction)| (base + offset, instruction.clone())));
    }
}

impl From<&[u8]> for Code {
    fn from(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), ..Self::default() }
    }
}

/// `base + offset`
#[derive(Clone, Copy, Debug)]
pub struct MemoryOperand {
    pub base: Reg,
    pub offset: i32,
}

impl Reg {
    pub fn to_memory_operand(self, offset: i32) -> MemoryOperand {
        MemoryOperand { base: self, offset }
    }
}

impl MemoryOperand {
    pub fn add_offset(self, displacement: i32) -> Self {
        self.base.to_memory_operand(self.offset + displacement)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    Call,
    Jump,
}

/// The value that Cranelift's symbol address instruction is patched to compute.
#[derive(Clone, Debug)]
pub enum AddressKind {
    Symbol(SymbolRef, AccessModel),
    /// Bits 32 to 63 of the address, on a target that builds an [`AccessModel::Absolute64`] address from two halves.
    UpperHalf(SymbolRef),
    ThreadPointer,
    /// For the general-dynamic model, the variable's address. For the others, its offset.
    Tls(GlobalId, TlsModel),
}

pub trait Encoder {
    fn get_register_info(&self) -> &'static RegisterInfo;

    /// Returns the size in bytes of a direct call, and the offset of its relocation within it.
    fn get_call_layout(&self) -> (u32, u32);

    /// `size` is in bytes, and is 8 for an integer register. A load pushes an x87 register and a store pops it.
    fn encode_load(&self, code: &mut Code, register: Reg, size: u8, source: MemoryOperand);

    fn encode_store(&self, code: &mut Code, register: Reg, size: u8, destination: MemoryOperand);

    /// Sets `register` to `address`, rounded down to a multiple of `align`.
    fn encode_load_address(&self, code: &mut Code, register: Reg, address: MemoryOperand, align: u32);

    /// Copies `size` bytes, a multiple of 8. Preserves the argument registers of the C calling
    /// convention.
    fn encode_copy(&self, code: &mut Code, destination: MemoryOperand, source: MemoryOperand, size: u32);

    /// Decrements the stack pointer towards `limit` one page at a time, probing each page.
    fn encode_stack_probe(&self, code: &mut Code, limit: Reg);

    /// Sets the stack pointer to `address`, rounded down to a multiple of `align`. `probes` touches each page on the way.
    fn encode_stack_pointer_update(&self, code: &mut Code, address: MemoryOperand, align: u32, probes: bool) {
        let RegisterInfo { stack_pointer, scratch, .. } = *self.get_register_info();
        self.encode_load_address(code, if probes { scratch } else { stack_pointer }, address, align);
        if probes {
            self.encode_stack_probe(code, scratch);
            self.encode_load_address(code, stack_pointer, scratch.to_memory_operand(0), 1);
        }
    }

    /// Passes `count`, the number of vector argument registers, to a variadic callee if the ABI requires it.
    fn encode_vector_count(&self, code: &mut Code, count: u8);

    /// Encodes a branch to `distance` bytes from its own start. It has the same size as a direct call.
    fn encode_relative_branch(&self, code: &mut Code, branch: BranchKind, distance: i32);

    fn encode_symbol_branch(&self, code: &mut Code, branch: BranchKind, symbol: SymbolRef);

    fn encode_indirect_branch(&self, code: &mut Code, branch: BranchKind, register: Reg);

    /// As [`Self::encode_indirect_branch`], with the mitigations of `subtarget`.
    fn encode_hardened_branch(&self, code: &mut Code, kind: IndirectBranchKind, register: Reg, subtarget: &Subtarget);

    /// Encodes a call of the constant `address`, which may clobber the scratch register.
    fn encode_absolute_call(&self, code: &mut Code, address: u64);

    /// Encodes a trap unless the kCFI type identifier of the function in the scratch register is `type_id`.
    fn encode_kcfi_check(&self, code: &mut Code, type_id: u32, subtarget: &Subtarget);

    /// Keeps the following instructions from executing speculatively.
    fn encode_speculation_barrier(&self, code: &mut Code, subtarget: &Subtarget);

    /// Encodes the return of an interrupt handler, which first pops `error_code_bytes`.
    fn encode_interrupt_return(&self, _code: &mut Code, _error_code_bytes: i32) {
        unreachable!("this target has no interrupt calling convention")
    }

    /// Pops the frame record at the frame pointer, restoring the state at function entry.
    fn encode_frame_teardown(&self, code: &mut Code, subtarget: &Subtarget);

    /// Encodes a return that pops `argument_bytes` of stack arguments.
    fn encode_return(&self, code: &mut Code, argument_bytes: u32, subtarget: &Subtarget);

    /// Marks the next instruction as a valid indirect branch target.
    fn encode_branch_target_marker(&self, code: &mut Code);

    fn encode_nops(&self, code: &mut Code, size: u32);

    /// Returns the code of `llvm.eh.sjlj.setjmp`, as a C function body without the return instruction.
    fn encode_setjmp(&self) -> Code;

    /// Returns the instructions that precede Cranelift's code for a function.
    fn encode_function_prefix(&self, subtarget: &Subtarget) -> Code;

    /// Converts Cranelift's `relocation` to the ELF relocation for `kind`, patching the instruction if necessary.
    fn relocate_address(&self, code: &mut Code, relocation: &cranelift_codegen::MachReloc, kind: &AddressKind);

    /// Adds the relocation of Cranelift's `reference` to the constant at `constant_offset` in the constant pool.
    fn relocate_constant(&self, code: &mut Code, reference: &cranelift_codegen::MachConstantRef, constant_offset: u32);

    /// Adds the relocation of the direct call that starts at `offset`.
    fn relocate_call(&self, code: &mut Code, offset: u32, callee: SymbolRef);
}
