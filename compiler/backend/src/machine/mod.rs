//! The machine-code stage: decodes Cranelift's output, rewrites it and encodes it again.
//!
//! The stage owns the frame. It discards Cranelift's prologue and epilogues, and derives new ones, with their CFI, from
//! the instructions that remain after its passes. The passes are generic over an [`InstructionSet`].

mod assemble;
mod block_placement;
mod branch_folding;
mod coalescing;
mod combine;
mod control_flow;
mod copy_propagation;
mod disassemble;
mod frame_layout;
mod function;
mod hardening;
mod inner_loop;
mod instruction;
mod licm;
mod liveness;
mod operand_binding;
mod patch_sites;
mod relaxation;
mod shrink_wrap;
mod slot_caching;
mod slot_promotion;
mod speculation;
mod spill_slots;
mod stub;
mod tail_merging;

use std::ops::Range;

pub use coalescing::RenamedOperands;
pub use combine::Window;
use control_flow::ControlFlowInfo;
use cranelift_codegen::CompiledCode;
pub use frame_layout::{FRAME_RECORD_SIZE, FrameLayout};
use frame_layout::{OriginalFrame, SlotMap};
pub use function::MachineFunction;
pub use instruction::*;
use liveness::Liveness;
use llc_linkage::{CallSite, CodeRelocation, ConstantPool};

use crate::features::Subtarget;
use crate::{BuiltFunction, Code, Encoder, MemoryOperand, Slot};

/// The instruction encodings of one architecture.
pub trait InstructionSet {
    const ENCODER: &'static dyn Encoder;
    /// The registers that a function in the C convention restores, without the frame pointer.
    const CALLEE_SAVED: RegisterMask;
    /// The registers that Cranelift assumes a call in the C convention to overwrite.
    const CALL_CLOBBERED: RegisterMask;
    /// Every register that Cranelift allocates, and the flags.
    const ALLOCATABLE: RegisterMask;
    /// The registers that the encoding of a frame access may overwrite, or that hold the return address.
    const TEMPORARIES: RegisterMask;
    /// The frame pointer, if a function that calls others may use it as an ordinary callee-saved register.
    const OPTIONAL_FRAME_POINTER: Option<u8>;
    const LOOP_ALIGNMENT: u32;

    /// Decodes the first instruction of `bytes`, which Cranelift generated.
    fn decode_instruction(bytes: &[u8]) -> Decoded;

    /// Replaces the encoding of `instruction`, which has no relocation, with the shortest equivalent one.
    fn shorten_instruction(_instruction: &mut Instruction) {}

    /// Appends the replacement for `instruction`, a part of Cranelift's `br_table` sequence, to `function`. The
    /// replacement does not clamp the index. With `table_offset`, it uses the jump table at that offset in the constant
    /// pool; without, the index is a 64-bit address.
    fn rewrite_dispatch(function: &mut MachineFunction, instruction: Instruction, table_offset: Option<u32>);

    /// Returns the register that holds the target of `instruction`, if it is an indirect call or jump.
    fn decode_branch_register(instruction: &Instruction) -> Option<crate::Reg>;

    fn create_copy(to: u8, from: u8) -> Instruction;

    /// Returns a load or a store of the whole of `register`, whose frame offset the caller sets.
    fn create_frame_move(register: u8, is_store: bool) -> Instruction;

    /// Returns an instruction that computes the address at `frame_offset` in `register`.
    fn create_frame_address(register: u8, frame_offset: i32) -> Instruction;

    /// Whether `instruction`, which has `relocation`, only loads from the constant pool or the global offset table.
    fn is_constant_load(instruction: &Instruction, relocation: &CodeRelocation) -> bool;

    /// Whether a linker may rewrite an instruction with `relocation` in a way that relies on its registers.
    fn has_fixed_registers(_relocation: &CodeRelocation) -> bool {
        false
    }

    /// Returns `instruction` with the register `to` in place of `from`, if its encoding allows that.
    fn rename_register(instruction: &Instruction, from: u8, to: u8, renamed: RenamedOperands) -> Option<Instruction>;

    /// Encodes `instruction`, which has a frame operand, with `address` as that operand.
    fn encode_frame_access(code: &mut Code, instruction: &Instruction, address: MemoryOperand);

    /// Returns the size of the shortest branch that reaches `distance` bytes from its own start.
    fn get_branch_size(condition: Option<Condition>, distance: i32) -> u32;

    fn encode_branch(code: &mut Code, condition: Option<Condition>, distance: i32, size: u32);

    fn invert_condition(condition: Condition) -> Condition;

    /// Sets `saved_registers` and `save_area_size` of `layout`, in which the function saves `registers`.
    fn assign_save_slots(layout: &mut FrameLayout, registers: RegisterMask);

    fn encode_prologue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget);

    /// Restores the state at function entry, without the return instruction.
    fn encode_epilogue(code: &mut Code, layout: &FrameLayout, subtarget: &Subtarget);

    /// Returns one instruction with the effect of the instruction of `window` and of the one at the index `definition`,
    /// which computes a register only for it.
    fn fold_definition(window: &mut Window, definition: usize) -> Option<Instruction>;

    /// Returns a cheaper replacement for the instruction of `window`.
    fn simplify_instruction(_window: &mut Window) -> Option<Instruction> {
        None
    }
}

/// The code of a `br_table`, which ends with its table.
pub struct Dispatch {
    pub range: Range<u32>,
    /// Whether the operand is a block address instead of an index.
    pub is_indirect: bool,
}

/// Each level includes the passes of the levels before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RewriteLevel {
    /// Every instruction stays, in its order.
    Required,
    /// The value locations that the register allocator reported remain valid.
    PreserveLocations,
    /// Spill slots are shared, so that the frame is small.
    SmallFrame,
    Full,
}

pub struct StageInput<'a> {
    pub function: &'a BuiltFunction<'a>,
    pub compiled: &'a CompiledCode,
    /// Sorted by offset.
    pub dispatches: &'a [Dispatch],
    pub level: RewriteLevel,
    pub keeps_frame_pointer: bool,
    pub optimises_size: bool,
    /// Whether [`FinalCode::map_offset`] will be called.
    pub needs_offset_map: bool,
}

pub struct FinalCode {
    pub code: Code,
    pub alignment: u32,
    pub constants: ConstantPool,
    pub call_sites: Vec<CallSite>,
    /// The code offset of each target of the indirect dispatch, in the order of its table.
    pub indirect_targets: Vec<u32>,
    /// The index of each assembly template, and the range that is reserved for it.
    pub templates: Vec<(u32, Range<u32>)>,
    /// The source index and the code offset of each `callbr` destination.
    pub template_labels: Vec<(u32, u32)>,
    pub layout: FrameLayout,
    slots: SlotMap,
    /// Indexed by an offset in Cranelift's output.
    offset_map: Vec<u32>,
}

impl FinalCode {
    /// Maps `original_offset` in Cranelift's output to the offset in the final code.
    pub fn map_offset(&self, original_offset: u32) -> u32 {
        self.offset_map[original_offset as usize]
    }

    /// Returns the offset of `slot` from the frame pointer.
    pub fn get_slot_offset(&self, slot: Slot) -> i32 {
        self.slots.get_frame_pointer_offset(slot, &self.layout)
    }

    /// Maps the offset of a spill slot from the canonical frame address in Cranelift's frame to the final one.
    pub fn map_spill_offset(&self, cfa_offset: i64) -> Option<i64> {
        Some(i64::from(self.slots.map_spill_slot(cfa_offset as i32)?) - i64::from(self.layout.size))
    }
}

pub fn rewrite_function<T: InstructionSet>(input: &StageInput, function: &mut MachineFunction) -> FinalCode {
    let frame = OriginalFrame::new(input);
    disassemble::disassemble_function::<T>(function, input, &frame);
    operand_binding::bind_operands::<T>(function, &frame);
    let mut slots = SlotMap::new(frame);
    if input.level >= RewriteLevel::PreserveLocations {
        let mut control_flow = std::mem::take(&mut function.control_flow);
        control_flow.analyse_function(function);
        let liveness = optimise_instructions::<T>(function, &mut control_flow, &mut slots, input);
        function.control_flow = control_flow;
        branch_folding::thread_jumps(function);
        if let Some(liveness) = liveness.filter(|_| input.level == RewriteLevel::Full) {
            optimise_branches::<T>(function, liveness, &slots, input);
        }
    }
    let layout = FrameLayout::new::<T>(function, &mut slots, input);
    assemble::assemble_function::<T>(function, input, layout, slots)
}

/// Runs the passes that need the loops, and that remove no block.
fn optimise_instructions<T: InstructionSet>(
    function: &mut MachineFunction,
    control_flow: &mut ControlFlowInfo,
    slots: &mut SlotMap,
    input: &StageInput,
) -> Option<Liveness> {
    let is_full = input.level == RewriteLevel::Full;
    if let Some(register) = T::OPTIONAL_FRAME_POINTER.filter(|_| is_full && !function.requires_frame_pointer(input)) {
        slot_promotion::promote_slots::<T>(function, slots, register);
    }
    if is_full {
        slot_caching::cache_slots::<T>(function, control_flow, slots);
        if function.place_edge_blocks() {
            control_flow.analyse_function(function);
        }
    }
    copy_propagation::propagate_copies::<T>(function, control_flow, is_full);
    if input.level < RewriteLevel::SmallFrame {
        return None;
    }
    let slot_count = if slots.spill_area_size > 0 { slots.get_slot_count() } else { 0 };
    let mut liveness = Liveness::compute_with_slots(function, slot_count, |instruction| instruction.slot)
        .or_else(|| Liveness::compute(function))?;
    liveness.eliminate_dead_code::<T>(function, is_full);
    if is_full {
        combine::combine_instructions::<T>(function, &liveness, slots, input);
        licm::hoist_invariants::<T>(function, &mut liveness, control_flow);
    }
    if liveness.has_slots() {
        spill_slots::assign_spill_slots(function, &liveness, slots);
    }
    Some(liveness)
}

fn optimise_branches<T: InstructionSet>(
    function: &mut MachineFunction,
    mut liveness: Liveness,
    slots: &SlotMap,
    input: &StageInput,
) {
    tail_merging::merge_tails(function, &mut liveness, input);
    branch_folding::thread_jumps(function);
    let (subtarget, may_reorder) = (input.function.subtarget, !input.needs_offset_map);
    if !input.optimises_size {
        if branch_folding::duplicate_indirect_jumps(function) {
            liveness.eliminate_dead_code::<T>(function, true);
            combine::combine_instructions::<T>(function, &liveness, slots, input);
        }
        // Debug information and return address protection rely on a prologue at the entry.
        if may_reorder && subtarget.signing.is_none() && !subtarget.hardening.has_shadow_call_stack {
            shrink_wrap::shrink_wrap::<T>(function, &liveness);
        }
    }
    speculation::speculate_edge_blocks(function, &liveness);
    if may_reorder {
        block_placement::join_chains(function);
    }
    if !input.optimises_size {
        block_placement::place_loops(function, T::LOOP_ALIGNMENT, may_reorder);
    }
}

/// Returns `relocation` with its offset moved by `distance` bytes.
fn shift_relocation(relocation: &CodeRelocation, distance: u32) -> CodeRelocation {
    CodeRelocation { offset: relocation.offset.wrapping_add(distance), ..relocation.clone() }
}
