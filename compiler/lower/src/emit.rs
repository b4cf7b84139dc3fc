//! Runs Cranelift on a translated function.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::loop_analysis::LoopAnalysis;
use cranelift_codegen::{CodegenError, CompiledCode};
use cranelift_entity::SecondaryMap;
use llc_backend::clif;
use llc_backend::features::{IsaVariant, Subtarget, SubtargetRequest};
use llc_backend::machine::{Dispatch, MachineFunction, RewriteLevel, StageInput};
use llc_ir::{Diagnostic, FunctionAttributes, FunctionFlags, Global, OptLevel, Result, Severity};
use llc_linkage::{ExceptionTable, MachineCode};

use crate::function::TranslatedFunction;
use crate::source_loc_tag::SourceLocTag;
use crate::{Context, debug};

/// The backtracking register allocator is quadratic in the worst case, so a function with more instructions uses the
/// single-pass allocator.
const MAX_BACKTRACKING_INSTRUCTION_COUNT: usize = 100_000;
/// The same applies if a block with parameters has more incoming edges than this, because the backtracking allocator
/// merges each edge's live ranges with those of all previous edges.
const MAX_BACKTRACKING_EDGE_COUNT: usize = 4096;
/// At `-O0`, a function with more bytes of spill slots and saved registers has its spill slots shared.
const MAX_UNSHARED_SPILL_BYTES: u32 = 256;

/// Caches subtargets by function attributes. A module typically has only a few.
#[derive(Default)]
pub struct SubtargetCache(Vec<(FunctionAttributes, Subtarget, IsaCache)>);

#[derive(Default)]
pub struct IsaCache(Vec<(IsaVariant, OwnedTargetIsa)>);

impl SubtargetCache {
    const MAX_ENTRY_COUNT: usize = 16;

    pub fn get_or_create(&mut self, cx: &Context, global: &Global) -> Result<(&Subtarget, &mut IsaCache)> {
        let attributes = &global.attributes;
        let index = match self.0.iter().position(|entry| Subtarget::has_same_subtarget(&entry.0, attributes)) {
            Some(index) => index,
            None => {
                let subtarget =
                    Subtarget::new(cx.target, &SubtargetRequest { module: cx.module, options: cx.options, attributes });
                let subtarget = subtarget.map_err(|message| Diagnostic::new_unsupported(global.position, message))?;
                self.0.truncate(Self::MAX_ENTRY_COUNT - 1);
                self.0.insert(0, (attributes.clone(), subtarget, IsaCache::default()));
                0
            }
        };
        let (_, subtarget, isas) = &mut self.0[index];
        Ok((subtarget, isas))
    }
}

impl IsaCache {
    pub fn get(&mut self, cx: &Context, subtarget: &Subtarget, variant: IsaVariant) -> &dyn TargetIsa {
        let index = self.0.iter().position(|entry| entry.0 == variant).unwrap_or_else(|| {
            self.0.push((variant, subtarget.build_isa(cx.target, variant)));
            self.0.len() - 1
        });
        &*self.0[index].1
    }
}

pub fn select_isa_variant(cx: &Context, translated: &TranslatedFunction) -> IsaVariant {
    IsaVariant {
        // The single-pass allocator does not track value locations. Unoptimised debug code keeps few values in
        // registers, so backtracking is cheap for it.
        single_pass: cx.options.level == OptLevel::None && !cx.debug
            || is_too_large_to_backtrack(translated.built.func),
    }
}

fn is_too_large_to_backtrack(func: &clif::Function) -> bool {
    let has_high_in_degree_block = || {
        let mut edges = SecondaryMap::<clif::Block, usize>::new();
        func.layout.blocks().flat_map(|block| func.block_successors(block)).for_each(|target| edges[target] += 1);
        edges.iter().any(|(block, &count)| count > MAX_BACKTRACKING_EDGE_COUNT && func.dfg.num_block_params(block) > 0)
    };
    func.dfg.num_insts() > MAX_BACKTRACKING_INSTRUCTION_COUNT
        || func.dfg.num_blocks() > MAX_BACKTRACKING_EDGE_COUNT && has_high_in_degree_block()
}

/// Cranelift's reusable compilation state. Its own `Context` would also run passes that have no effect on the
/// translated IR.
pub struct CraneliftContext {
    cfg: ControlFlowGraph,
    dominators: DominatorTree,
    allocator: regalloc2::Ctx,
}

impl Default for CraneliftContext {
    fn default() -> Self {
        Self { cfg: ControlFlowGraph::new(), dominators: DominatorTree::new(), allocator: regalloc2::Ctx::default() }
    }
}

impl CraneliftContext {
    /// Cranelift orders blocks by its dominator tree traversal, which makes a branch's second target the fallthrough.
    /// The targets of `falls_through_if_true` are swapped during the traversal to make the first target the
    /// fallthrough. The dominator tree is unaffected.
    fn order_blocks(&mut self, func: &mut clif::Function, falls_through_if_true: &[clif::Inst]) {
        let swap_targets = |func: &mut clif::Function| {
            for &branch in falls_through_if_true {
                if let clif::InstructionData::Brif { blocks, .. } = &mut func.dfg.insts[branch] {
                    blocks.reverse();
                }
            }
        };
        self.cfg.compute(func);
        swap_targets(func);
        self.dominators.compute(func, &self.cfg);
        swap_targets(func);
    }

    pub fn compile_function(
        &mut self,
        translated: &mut TranslatedFunction,
        isa: &dyn TargetIsa,
    ) -> Result<CompiledCode, (Severity, String)> {
        self.order_blocks(translated.built.func, &translated.falls_through_if_true);
        if isa.flags().enable_verifier() {
            translated.built.declare_names();
        }
        let func = &*translated.built.func;
        if isa.flags().enable_verifier()
            && let Err(errors) = cranelift_codegen::verify_function(func, isa)
        {
            return Err((
                Severity::Internal,
                cranelift_codegen::print_errors::pretty_verifier_error(func, None, errors),
            ));
        }
        // An empty analysis keeps the block order of `order_blocks`.
        let loops = LoopAnalysis::new();
        match isa.compile_function(
            func,
            &self.dominators,
            &loops,
            &mut self.allocator,
            false,
            &mut ControlPlane::default(),
        ) {
            Ok(stencil) => Ok(stencil.apply_params(&func.params)),
            Err(CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge) => {
                Err((Severity::Unsupported, "the function is too large for Cranelift".into()))
            }
            Err(error) => Err((Severity::Internal, format!("Cranelift failed: {error}"))),
        }
    }
}

fn select_rewrite_level(
    cx: &Context,
    variant: IsaVariant,
    translated: &TranslatedFunction,
    compiled: &CompiledCode,
) -> RewriteLevel {
    let is_optimising = cx.options.level != OptLevel::None;
    // The single-pass allocator gives a slot to every value that is live across blocks.
    let has_many_spills = || {
        let slots = &translated.built.func.sized_stack_slots;
        let layout = compiled.buffer.frame_layout().expect("Cranelift records the frame layout");
        let spill_start = slots.keys().next_back().map_or(0, |marker| layout.stackslots[marker].offset);
        variant.single_pass && layout.frame_to_fp_offset - spill_start > MAX_UNSHARED_SPILL_BYTES
    };
    match (translated.safepoints.has_records(), compiled.value_labels_ranges.is_empty()) {
        (false, true) if is_optimising => RewriteLevel::Full,
        (false, false) if is_optimising => RewriteLevel::PreserveLocations,
        (false, true) if has_many_spills() => RewriteLevel::SmallFrame,
        _ => RewriteLevel::Required,
    }
}

pub fn build_machine_code(
    cx: &Context,
    global: &Global,
    variant: IsaVariant,
    translated: TranslatedFunction,
    compiled: &CompiledCode,
    buffers: &mut MachineFunction,
) -> MachineCode {
    let find_dispatch = |range: &cranelift_codegen::MachSrcLoc| {
        let (tag, _) =
            SourceLocTag::decode_location(range.loc.as_abs()).filter(|entry| entry.0 != SourceLocTag::None)?;
        Some(Dispatch { range: range.start..range.end, is_indirect: tag == SourceLocTag::IndirectBranch })
    };
    let dispatches: Vec<_> = compiled.buffer.get_srclocs_sorted().iter().filter_map(find_dispatch).collect();
    let has_calls = || compiled.buffer.call_sites().next().is_some();
    let requests_frame_pointer = match global.attributes.get_string("frame-pointer") {
        Some("all") => true,
        Some("none") | None => false,
        Some(_) => has_calls(),
    };
    let input = StageInput {
        function: &translated.built,
        compiled,
        dispatches: &dispatches,
        level: select_rewrite_level(cx, variant, &translated, compiled),
        keeps_frame_pointer: cx.options.frame_pointers || requests_frame_pointer || cx.debug,
        optimises_size: global.attributes.flags.contains(FunctionFlags::OPT_SIZE),
        needs_offset_map: cx.debug || translated.safepoints.has_records(),
    };
    let finished = cx.target.rewrite_function(&input, buffers);
    let debug =
        if cx.debug { debug::build_debug_map(cx, &translated, compiled, &finished) } else { Default::default() };
    let frame_size = finished.layout.get_allocated_size(cx.target.get_encoder().get_register_info());
    let stack_maps = translated.safepoints.build_stack_maps(cx.target, compiled, &finished);
    let mut assembly = translated.assembly;
    finished.templates.into_iter().for_each(|(index, range)| assembly[index as usize].placement = Some(range));
    let indirect_targets = translated.indirect_targets.into_iter().zip(finished.indirect_targets);
    MachineCode {
        bytes: finished.code.bytes,
        alignment: finished.alignment,
        relocations: finished.code.relocations,
        constants: finished.constants,
        block_addresses: finished.template_labels.into_iter().chain(indirect_targets).collect(),
        cfi_instructions: finished.code.cfi_instructions,
        signs_with_b_key: translated.built.subtarget.signing.is_some_and(|signing| signing.uses_b_key),
        exceptions: translated.exceptions.map(|table| ExceptionTable { call_sites: finished.call_sites, ..table }),
        assembly,
        stack_maps,
        frame_size,
        debug,
    }
}
