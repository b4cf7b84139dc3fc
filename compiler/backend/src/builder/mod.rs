//! Builds the Cranelift IR of one function.

mod alignment;
mod appender;
mod inline_code;
mod symbols;
mod values;

pub use appender::InstAppender;
use cranelift_codegen::isa::CallConv;
pub use inline_code::InstructionResult;
use llc_ir::{Diagnostic, Position, Types};
use rustc_hash::FxHashMap;
pub(crate) use symbols::assign_native_registers;
pub use symbols::{CallTarget, ExceptionHandler, ExternalReference};

use crate::clif::{self, InstBuilder};
use crate::features::Subtarget;
use crate::{Frame, Target};

/// Per-thread buffers that are reused across functions.
#[derive(Default)]
pub struct BuilderScratch {
    pub(crate) references: Vec<symbols::ReferenceEntry>,
    signatures: FxHashMap<clif::Signature, clif::SigRef>,
    /// The signature that [`Builder::intern_signature`] fills, retained to reuse its allocations.
    signature_buffer: Option<clif::Signature>,
}

pub struct Builder<'a> {
    pub func: &'a mut clif::Function,
    pub target: &'a dyn Target,
    pub subtarget: &'a Subtarget,
    pub types: &'a Types,
    pub frame: Frame,
    /// The source position of the instruction being translated.
    pub position: Position,
    /// The source location that is assigned to each new instruction.
    pub srcloc: clif::SourceLoc,
    /// Whether new blocks are marked cold.
    pub is_cold: bool,
    /// Whether new memory accesses have the `volatile` flag, without which Cranelift drops an unused load.
    pub is_volatile: bool,
    /// See [`Self::assume_aligned`]. They hold within one IR instruction.
    pub alignment_assumptions: Vec<alignment::AlignmentAssumption>,
    /// See [`llc_linkage::MachineCode::assembly`].
    pub assembly: Vec<llc_linkage::AssemblySnippet>,
    pub(crate) scratch: &'a mut BuilderScratch,
    error: Option<Box<Diagnostic>>,
    block: clif::Block,
    /// The function's only alias region, which every memory access uses.
    alias_region: clif::AliasRegion,
}

pub const UNREACHABLE: clif::TrapCode = clif::TrapCode::unwrap_user(1);
/// Unlike [`UNREACHABLE`], it stays after a call.
pub const REQUESTED_TRAP: clif::TrapCode = clif::TrapCode::unwrap_user(2);

/// A function whose Cranelift IR is complete.
pub struct BuiltFunction<'a> {
    pub func: &'a mut clif::Function,
    pub frame: Frame,
    pub subtarget: &'a Subtarget,
    pub(crate) scratch: &'a BuilderScratch,
}

impl BuiltFunction<'_> {
    pub(crate) fn has_volatile_accesses(&self) -> bool {
        let table = &self.func.dfg.mem_flags;
        (0..)
            .map(clif::MemFlags::from_u32)
            .take_while(|&flags| table.is_valid(flags))
            .any(|flags| table[flags].volatile())
    }

    /// Declares the external name of each reference, which printing the function requires.
    pub fn declare_names(&mut self) {
        for index in 0..self.scratch.references.len() as u32 {
            self.func.declare_imported_user_function(clif::UserExternalName::new(0, index));
        }
    }
}

impl<'a> Builder<'a> {
    pub fn finish_function(self) -> BuiltFunction<'a> {
        // The offset of this empty last slot is the start of the spill area.
        self.func.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 0, 3));
        let Self { func, frame, subtarget, scratch, .. } = self;
        BuiltFunction { func, frame, subtarget, scratch }
    }

    /// Clears `func` and creates its entry block.
    pub fn new(
        func: &'a mut clif::Function,
        scratch: &'a mut BuilderScratch,
        target: &'a dyn Target,
        subtarget: &'a Subtarget,
        types: &'a Types,
    ) -> Self {
        func.clear();
        func.signature.call_conv = CallConv::SystemV;
        // Locations are stored relative to the base, and the one below the base is read back as "none".
        func.params.ensure_base_srcloc(clif::SourceLoc::new(0));
        scratch.references.clear();
        scratch.signatures.clear();
        let alias_region =
            func.dfg.alias_regions.push(clif::AliasRegionData { user_id: 0, description: "memory".into() });
        let block = func.dfg.make_block();
        func.layout.append_block(block);
        func.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 0, 4));
        let (frame, position, srcloc, is_cold, is_volatile, assembly, error) = Default::default();
        Self {
            func,
            target,
            subtarget,
            types,
            frame,
            position,
            srcloc,
            is_cold,
            is_volatile,
            alignment_assumptions: Vec::new(),
            assembly,
            scratch,
            error,
            block,
            alias_region,
        }
    }

    /// Appends one instruction to the current block.
    #[inline]
    pub fn ins(&mut self) -> InstAppender<'_> {
        InstAppender { func: self.func, block: self.block, srcloc: self.srcloc, alias_region: self.alias_region }
    }

    /// Records an unsupported-feature error for the function. Translation may continue, but its result is discarded.
    #[cold]
    pub fn report_unsupported(&mut self, message: impl Into<String>) {
        self.error.get_or_insert(Diagnostic::new_unsupported(self.position, message));
    }

    pub fn take_error(&mut self) -> Option<Box<Diagnostic>> {
        self.error.take()
    }

    pub fn create_block(&mut self) -> clif::Block {
        self.func.dfg.make_block()
    }

    /// Continues in `block`, which is already in the layout and has no terminator.
    pub fn resume_block(&mut self, block: clif::Block) {
        self.block = block;
    }

    pub fn get_current_block(&self) -> clif::Block {
        self.block
    }

    /// Appends `block` to the layout and makes it the current block.
    pub fn switch_to_block(&mut self, block: clif::Block) {
        self.func.layout.append_block(block);
        if self.is_cold {
            self.func.layout.set_cold(block);
        }
        self.block = block;
    }

    /// Moves the instructions that `build` appends to before `next_inst`. `build` must not start a block.
    pub fn insert_before(&mut self, next_inst: clif::Inst, build: impl FnOnce(&mut Self)) {
        let first_index = self.func.dfg.num_insts() as u32;
        build(self);
        for inst in (first_index..self.func.dfg.num_insts() as u32).map(clif::Inst::from_u32) {
            self.func.layout.remove_inst(inst);
            self.func.layout.insert_inst(inst, next_inst);
        }
    }

    pub fn emit_jump(&mut self, block: clif::Block, arguments: &[clif::Value]) {
        self.ins().jump(block, &to_block_arguments(arguments));
    }

    /// Branches on `condition`, calls `emit_arm` in a separate block for each outcome, and returns the merged value.
    pub fn emit_if_else(
        &mut self,
        condition: clif::Value,
        mut emit_arm: impl FnMut(&mut Self, bool) -> clif::Value,
    ) -> clif::Value {
        let [if_true, if_false, merge_block] = [(); 3].map(|()| self.create_block());
        self.ins().brif(condition, if_true, &[], if_false, &[]);
        let [value, _] = [(if_true, true), (if_false, false)].map(|(block, taken)| {
            self.switch_to_block(block);
            let value = emit_arm(self, taken);
            self.emit_jump(merge_block, &[value]);
            value
        });
        self.switch_to_block(merge_block);
        let ty = self.get_value_type(value);
        self.func.dfg.append_block_param(merge_block, ty)
    }
}

pub fn to_block_arguments(values: &[clif::Value]) -> smallvec::SmallVec<clif::BlockArg, 8> {
    values.iter().copied().map(clif::BlockArg::Value).collect()
}
