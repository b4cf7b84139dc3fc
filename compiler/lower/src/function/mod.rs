//! Traverses a function body in reverse postorder and lowers each instruction.

mod block_placement;
mod branch;
mod calls;
mod copy_elision;
mod exceptions;
mod function_info;
mod indirect_branch;
mod inst;
mod memory_access;
mod profiling;
mod safe_stack;
mod stack;
mod stack_colouring;
mod stack_protector;
mod switch;
mod tail_calls;
mod value;
mod varargs;

pub use calls::{WrappedCall, find_declaration};
use cranelift_entity::EntityRef;
pub use exceptions::find_landing_pad;
use function_info::{FunctionInfo, UseInfo};
use llc_backend::features::Subtarget;
use llc_backend::repr::Representation;
use llc_backend::{Address, Builder, BuilderScratch, BuiltFunction, clif};
use llc_ir::cfg::{BlockOrder, reset_table};
use llc_ir::{BlockId, Body, Diagnostic, Function, Global, GlobalId, OptLevel, Position, Result, Type, Value};
use llc_linkage::ExceptionTable;
pub use value::Binding;

use crate::call::FunctionAbi;
use crate::gc::GcState;
use crate::legalise::Legaliser;
use crate::source_loc_tag::SourceLocTag;
use crate::{Context, pre_regalloc_spill};

/// One operation on a long vector can expand to thousands of Cranelift instructions. In so large a function each
/// result has its own spill slot, and Cranelift has only 64 MiB of them.
const MAX_INSTRUCTION_COUNT: usize = 4_000_000;
/// Each SSA version of a long vector stores all its parts, including those shared with the previous version.
const MAX_PART_COUNT: usize = 128_000_000;

pub struct TranslationBuffers {
    func: clif::Function,
    builder: BuilderScratch,
    pool: Vec<clif::Value>,
    order: BlockOrder,
    placement: block_placement::BlockPlacement,
    bindings: Vec<Binding>,
    uses: Vec<UseInfo>,
    blocks: Vec<Option<clif::Block>>,
    /// A module-wide property, computed for the first function and cached.
    can_call_libc: Option<bool>,
}

impl Default for TranslationBuffers {
    fn default() -> Self {
        let (builder, pool, order, placement, bindings, uses, blocks) = Default::default();
        Self {
            func: clif::Function::new(),
            builder,
            pool,
            order,
            placement,
            bindings,
            uses,
            blocks,
            can_call_libc: None,
        }
    }
}

pub struct TranslatedFunction<'a> {
    pub built: BuiltFunction<'a>,
    pub exceptions: Option<ExceptionTable>,
    pub assembly: Vec<llc_linkage::AssemblySnippet>,
    pub safepoints: GcState,
    /// The source index of each block in the table of the indirect dispatch.
    pub indirect_targets: Vec<u32>,
    /// The branches whose first target should be the fallthrough block.
    pub falls_through_if_true: Vec<clif::Inst>,
    /// The addresses of allocas and memory-resident parameters. Populated only for debug information.
    pub storage: Vec<(Value, Address)>,
}

pub struct Translator<'a> {
    pub legaliser: Legaliser<'a>,
    pub cx: &'a Context<'a>,
    pub id: GlobalId,
    pub global: &'a Global,
    pub function: &'a Function,
    pub body: &'a Body,
    pub abi: FunctionAbi,
    pub safepoints: GcState,
    order: &'a BlockOrder,
    /// Computed only when optimising.
    placement: &'a block_placement::BlockPlacement,
    falls_through_if_true: Vec<clif::Inst>,
    bindings: &'a mut [Binding],
    uses: &'a [UseInfo],
    blocks: &'a mut [Option<clif::Block>],
    /// The block being translated.
    block: BlockId,
    exceptions: exceptions::ExceptionTableBuilder,
    indirect_branches: indirect_branch::IndirectBranches,
    canary: Option<Address>,
    unsafe_frame: Option<safe_stack::UnsafeFrame>,
    calls_returns_twice: bool,
    /// Computed lazily.
    loop_header_counts: Option<Vec<u32>>,
    storage: Vec<(Value, Address)>,
}

pub fn translate_function<'a>(
    cx: &'a Context<'a>,
    subtarget: &'a Subtarget,
    buffers: &'a mut TranslationBuffers,
    id: GlobalId,
    body: &'a Body,
) -> Result<TranslatedFunction<'a>> {
    let TranslationBuffers { func, builder, pool, order, placement, bindings, uses, blocks, can_call_libc } = buffers;
    let can_call_libc = *can_call_libc.get_or_insert_with(|| cx.module.can_call_libc());
    order.compute_order(body);
    if cx.options.level != OptLevel::None {
        placement.compute_placement(cx, body, order);
    }
    reset_table(bindings, body.nodes.len(), Binding::Unbound);
    reset_table(blocks, body.blocks.len(), None);
    let (global, info) = (&cx.module.globals[id], FunctionInfo::analyse_body(cx, body, order, uses));
    let allocas = stack::AllocaLayout::compute_layout(cx, body, order, &info);

    let mut legaliser = Legaliser::new(
        Builder::new(func, builder, cx.target, subtarget, &cx.module.types),
        pool,
        cx.plan.get_symbol_name(id),
        can_call_libc && global.attributes.get_string("no-builtins").is_none(),
    );
    legaliser.builder.position = global.position;
    let function = global.as_function().expect("only functions have bodies");
    let mut params = body[BlockId::ENTRY].params.iter();
    let bind = |binding| params.next().into_iter().for_each(|param| bindings[param.index()] = binding);
    // The C runtime passes the result of `main` to `exit`, so one that returns `void` returns 0 instead.
    let main_signature =
        is_void_main(global).then(|| llc_ir::Function { result: llc_ir::Type::I32.into(), ..function.clone() });
    let abi = calls::get_convention_info(cx, &mut legaliser, function.convention).and_then(|convention_info| {
        legaliser.emit_function_entry(
            main_signature.as_ref().unwrap_or(function),
            global.attributes.flags,
            convention_info,
            bind,
        )
    });
    let Some(abi) = abi else {
        return Err(legaliser.builder.take_error().expect("failed entry lowering records an error"));
    };
    let mut translator = Translator {
        legaliser,
        cx,
        id,
        global,
        function,
        body,
        abi,
        safepoints: GcState::default(),
        order,
        placement,
        falls_through_if_true: Vec::new(),
        bindings,
        uses,
        blocks,
        block: BlockId::ENTRY,
        exceptions: exceptions::ExceptionTableBuilder::default(),
        indirect_branches: Default::default(),
        canary: None,
        unsafe_frame: None,
        calls_returns_twice: info.calls_returns_twice,
        loop_header_counts: None,
        storage: Vec::new(),
    };
    translator.initialise_frame(&allocas, &info);
    translator.lower_profiling_hook(profiling::ENTRY_HOOK_ATTRIBUTE);
    translator.lower_blocks()?;
    translator.lower_indirect_dispatch();
    if cx.debug {
        translator.label_values();
    }
    translator.finish_translation()
}

fn is_void_main(global: &llc_ir::Global) -> bool {
    *global.name == *b"main"
        && global.as_function().is_some_and(|function| {
            function.result.ty == llc_ir::Type::VOID && function.convention == llc_ir::Convention::C
        })
}

impl<'a> Translator<'a> {
    pub fn is_optimising(&self) -> bool {
        self.cx.options.level != OptLevel::None
    }

    fn lower_blocks(&mut self) -> Result<()> {
        let (body, order) = (self.body, self.order);

        for &block in order.get_reverse_postorder() {
            self.block = block;
            self.legaliser.builder.is_cold = self.is_optimising() && self.placement.is_cold(block);
            if block != BlockId::ENTRY {
                self.enter_block(block);
            }
            for (index, &inst) in body[block].insts.iter().enumerate() {
                self.set_source_position(inst);
                self.legaliser.builder.frame.temporaries.release_all_slots();
                if self.lower_instruction(inst, index)?.is_break() {
                    break;
                }
                if self.legaliser.builder.func.dfg.num_insts() > MAX_INSTRUCTION_COUNT
                    || self.legaliser.get_pooled_part_count() > MAX_PART_COUNT
                {
                    return Err(Diagnostic::new_unsupported(
                        self.legaliser.builder.position,
                        self.describe_exceeded_limit(),
                    ));
                }
            }
            if let Some(error) = self.legaliser.builder.take_error() {
                return Err(error);
            }
        }
        Ok(())
    }

    #[cold]
    fn describe_exceeded_limit(&self) -> &'static str {
        if self.legaliser.get_pooled_part_count() > MAX_PART_COUNT {
            "the function exceeds the limit of 128 million machine words and vectors after legalisation"
        } else {
            "the function exceeds the limit of 4 million instructions after legalisation"
        }
    }

    fn set_source_position(&mut self, inst: Value) {
        let position = self.body[inst].position;
        self.legaliser.builder.position = if position == Position::NONE { self.global.position } else { position };
        if self.cx.debug {
            self.legaliser.builder.srcloc = SourceLocTag::None.encode_location(inst);
        }
    }

    /// Returns the Cranelift block for `block`, creating it on first use. A landing pad's first two parameters are the
    /// exception pointer and the selector.
    fn get_or_create_block(&mut self, block: BlockId) -> clif::Block {
        if let Some(clif_block) = self.blocks[block.index()] {
            return clif_block;
        }
        let (clif_block, body) = (self.legaliser.builder.create_block(), self.body);
        self.blocks[block.index()] = Some(clif_block);
        if find_landing_pad(body, block).is_some() {
            self.legaliser.add_block_param(clif_block, Type::I128);
        }
        for &param in &body[block].params {
            self.bindings[param.index()] =
                Binding::Value(self.legaliser.add_block_param(clif_block, body.get_type(param)));
        }
        clif_block
    }

    fn enter_block(&mut self, block: BlockId) {
        let (clif_block, body) = (self.get_or_create_block(block), self.body);
        self.legaliser.builder.switch_to_block(clif_block);
        // A memory-resident parameter is passed as the address of a copy that may be overwritten while the parameter is
        // live. It is copied twice, because the address may be that of another parameter's copy.
        for _ in 0..2 {
            for &param in body[block].params.iter().filter(|&&param| !body.get_type(param).is_scalar()) {
                if self.legaliser.get_shape(body.get_type(param)) == Representation::Memory {
                    let source = self.lower_operand(param);
                    self.bindings[param.index()] =
                        Binding::Value(self.legaliser.emit_typed_load(source.ty, source.get_single_part().into()));
                }
            }
        }
    }

    fn finish_translation(mut self) -> Result<TranslatedFunction<'a>> {
        if let Some(feature) = self.legaliser.builder.subtarget.soft_float_feature
            && self
                .legaliser
                .builder
                .func
                .dfg
                .values()
                .any(|value| !self.legaliser.builder.get_value_type(value).is_int())
        {
            let message = format!("the function uses floating-point or vector types, which {feature} disables");
            return Err(Diagnostic::new_unsupported(self.global.position, message));
        }
        pre_regalloc_spill::spill_long_live_ranges(&mut self.legaliser.builder);
        if let Some(error) = self.legaliser.builder.take_error() {
            return Err(error);
        }
        let assembly = std::mem::take(&mut self.legaliser.builder.assembly);
        let Self { legaliser, indirect_branches, exceptions, safepoints, falls_through_if_true, storage, .. } = self;
        Ok(TranslatedFunction {
            built: legaliser.builder.finish_function(),
            exceptions: exceptions.into_table(),
            assembly,
            indirect_targets: indirect_branches.table,
            safepoints,
            falls_through_if_true,
            storage,
        })
    }
}
