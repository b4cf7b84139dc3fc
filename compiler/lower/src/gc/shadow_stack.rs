//! `gc "shadow-stack"`: each frame with roots is linked into `llvm_gc_root_chain`.
//!
//! An entry is `{next, map, roots...}`, and its frame map is `{i32 root count, i32 metadata count, metadata...}`. The
//! frame map is also built on the stack, so a function needs no static data.

use llc_backend::clif::{self, BlockArg, InstBuilder, types};
use llc_backend::{Address, ExceptionHandler, UNREACHABLE};
use llc_ir::{CastOp, FunctionFlags, Intrinsic, Op, Type, Value};
use llc_linkage::{AccessModel, SymbolRef};
use rustc_hash::FxHashSet;

use crate::function::{Binding, Translator};

pub struct ShadowStackEntry {
    address: Address,
    /// The index and block of the landing pad that unlinks the entry.
    cleanup: Option<(u32, clif::Block)>,
}

pub(super) struct Root {
    pub alloca: Value,
    pub ty: Type,
    metadata: Value,
}

impl Translator<'_> {
    pub(super) fn lower_shadow_stack_push(&mut self) {
        let (body, mut roots) = (self.body, self.collect_gc_roots());
        if roots.is_empty() {
            return;
        }
        let has_null_metadata = |root: &Root| body.get_scalar_bits(root.metadata) == Some(0);
        roots.sort_by_key(has_null_metadata);
        let roots_with_metadata = &roots[..roots.partition_point(|root| !has_null_metadata(root))];
        let map = Address::from(self.legaliser.builder.create_slot(8 + 8 * roots_with_metadata.len() as u64, 8));
        let counts = self
            .legaliser
            .builder
            .emit_int_constant(types::I64, (roots_with_metadata.len() << 32 | roots.len()) as i64);
        self.legaliser.builder.emit_store(counts, map);
        for (offset, root) in (8..).step_by(8).zip(roots_with_metadata) {
            let metadata = self.lower_operand(root.metadata);
            self.legaliser.emit_typed_store(metadata, map.add_offset(offset));
        }

        let (mut offsets, mut size, mut align) = (Vec::new(), 16, 8);
        for root in &roots {
            offsets.push(self.legaliser.builder.types.get_abi_align(root.ty).align_offset(size));
            size = offsets[offsets.len() - 1] + self.legaliser.builder.types.get_alloc_size(root.ty);
            align = self.legaliser.builder.types.get_abi_align(root.ty).to_bytes().max(align);
        }
        let address = self.legaliser.builder.create_aligned_slot(size, align);
        self.legaliser.emit_zero_fill(address.add_offset(16), size - 16);
        for (root, offset) in roots.iter().zip(offsets) {
            self.bind_value(root.alloca, Binding::Address(address.add_offset(offset)));
        }
        let (chain, map, entry) = (
            self.lower_root_chain_address(),
            self.legaliser.builder.emit_address(map),
            self.legaliser.builder.emit_address(address),
        );
        let next = self.legaliser.builder.emit_load(types::I64, chain);
        self.legaliser.builder.emit_store(next, address);
        self.legaliser.builder.emit_store(map, address.add_offset(8));
        self.legaliser.builder.emit_store(entry, chain);
        self.safepoints.entry = Some(ShadowStackEntry { address, cleanup: None });
    }

    pub(super) fn collect_gc_roots(&mut self) -> Vec<Root> {
        let (body, mut roots, mut seen) = (self.body, Vec::new(), FxHashSet::default());
        let insts = body.blocks.values().flat_map(|block| &block.insts);
        for &inst in insts.filter(|&&inst| body[inst].op == Op::Intrinsic(Intrinsic::GcRoot)) {
            let &[mut alloca, metadata] = body.get_operands(inst) else {
                unreachable!("the reader checks the signature")
            };
            // Unreachable code may contain a self-referential cast, so the iteration count is bounded.
            for _ in 0..8 {
                if matches!(body[alloca].op, Op::Cast(CastOp::BitCast) | Op::Offset(0)) {
                    alloca = body.get_operands(alloca)[0];
                }
            }
            match (body[alloca].op, self.get_binding(alloca)) {
                (Op::Alloca { element, .. }, Binding::Address(_))
                    if body[metadata].is_constant()
                        && body.get_scalar_bits(body.get_operands(alloca)[0]) == Some(1) =>
                {
                    roots.extend(seen.insert(alloca).then_some(Root { alloca, ty: element, metadata }));
                }
                _ => {
                    self.legaliser.builder.position = body[inst].position;
                    self.legaliser.builder.report_unsupported(
                        "`llvm.gcroot` requires a single-element static alloca and constant metadata",
                    );
                }
            }
        }
        roots
    }

    fn lower_root_chain_address(&mut self) -> Address {
        self.legaliser
            .builder
            .emit_symbol_address(SymbolRef::Named("llvm_gc_root_chain".into()), AccessModel::Got)
            .into()
    }

    /// Unlinks the shadow stack entry. Must be called at every function exit.
    pub fn lower_shadow_stack_pop(&mut self) {
        if let Some(ShadowStackEntry { address, .. }) = self.safepoints.entry {
            let (next, chain) =
                (self.legaliser.builder.emit_load(types::I64, address), self.lower_root_chain_address());
            self.legaliser.builder.emit_store(next, chain);
        }
    }

    /// Returns the handler that unlinks the shadow stack entry when a `call` instruction unwinds, so that the entry
    /// does not outlive its frame.
    pub fn get_gc_cleanup_handler(&mut self, call_flags: FunctionFlags) -> Option<ExceptionHandler> {
        let ShadowStackEntry { address, cleanup } = *self.safepoints.entry.as_ref()?;
        if call_flags.contains(FunctionFlags::NO_UNWIND) {
            return None;
        }
        let (landing_pad, block) = cleanup.unwrap_or_else(|| self.build_gc_cleanup_pad());
        self.safepoints.entry = Some(ShadowStackEntry { address, cleanup: Some((landing_pad, block)) });
        Some(ExceptionHandler { landing_pad, block, arguments: [BlockArg::TryCallExn(0)].into_iter().collect() })
    }

    fn build_gc_cleanup_pad(&mut self) -> (u32, clif::Block) {
        let (cleanup, next) = (self.legaliser.builder.create_block(), self.legaliser.builder.create_block());
        self.legaliser.builder.emit_jump(next, &[]);
        self.legaliser.builder.switch_to_block(cleanup);
        self.legaliser.builder.func.layout.set_cold(cleanup);
        let exception = self.legaliser.builder.func.dfg.append_block_param(cleanup, types::I64);
        self.lower_shadow_stack_pop();
        self.legaliser.builder.emit_runtime_call("_Unwind_Resume", &[exception], &[]);
        self.legaliser.builder.ins().trap(UNREACHABLE);
        self.legaliser.builder.switch_to_block(next);
        (self.add_cleanup_pad(), cleanup)
    }
}
