//! Clones callee bodies into their caller.

use std::mem;

use cranelift_entity::EntityRef;
use llc_ir::{
    Block, BlockId, Body, Callee, DebugLocation, Edge, FunctionFlags, InlineSiteId, Intrinsic, Op, ParamFlags,
    TailCallKind, Type, Value, ValueRange,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::candidate::InlineCandidate;
use crate::cloning::BodyCloner;
use crate::editor::{Editor, get_call_flags};
use crate::lifetime_markers::find_marked_alloca;

pub struct FunctionInliner<'a, 'b> {
    editor: &'a mut Editor<'b>,
    cloner: &'a mut BodyCloner,
    /// The block that instructions are currently emitted to.
    current_block: BlockId,
    /// The cloned allocas of the callees, to be inserted into the entry block.
    allocas: Vec<(BlockId, Value)>,
    /// Maps each target block of an inlined `resume` to the new block that holds its landing pad.
    split_landing_pads: FxHashMap<BlockId, BlockId>,
}

/// The state for inlining one call site.
struct InlinedCall<'a> {
    callee: &'a Body,
    location: DebugLocation,
    /// The inline site of the call. The callee's inline sites have the subsequent ids. If `None`, the inlined code has
    /// the location of the call and no debug records.
    inline_site: Option<InlineSiteId>,
    /// The offset added to callee block indices. The callee's entry block is merged into the current block instead.
    block_base: usize,
    unwind: Option<Edge>,
    preserves_tail_calls: bool,
    /// The continuation block, to which each `ret` jumps.
    continuation: BlockId,
}

impl<'a, 'b> FunctionInliner<'a, 'b> {
    pub fn new(editor: &'a mut Editor<'b>, cloner: &'a mut BodyCloner) -> Self {
        Self {
            editor,
            cloner,
            current_block: BlockId::ENTRY,
            allocas: Vec::new(),
            split_landing_pads: FxHashMap::default(),
        }
    }

    /// Inlines `calls`. The calls of each block must be consecutive and in program order.
    pub fn inline_call_sites(mut self, calls: &[(BlockId, Value, &InlineCandidate)]) {
        for &(block, call, candidate) in calls {
            let has_resume =
                || candidate.body.blocks.values().any(|block| candidate.body[block.get_terminator()].op == Op::Resume);
            if matches!(self.editor[call].op, Op::Invoke(_)) && has_resume() {
                self.split_landing_pad(self.editor[block].edges[1].target);
            }
        }
        for group in calls.chunk_by(|a, b| a.0 == b.0) {
            self.inline_block_calls(group);
        }
        if !self.split_landing_pads.is_empty() {
            let Body { blocks, nodes, .. } = &mut *self.editor.body;
            for block in blocks.values_mut().filter(|block| matches!(nodes[block.get_terminator()].op, Op::Invoke(_))) {
                let unwind = &mut block.edges[1].target;
                *unwind = self.split_landing_pads.get(unwind).copied().unwrap_or(*unwind);
            }
        }
        self.editor.prepend_instructions(&mut self.allocas);
    }

    fn inline_block_calls(&mut self, calls: &[(BlockId, Value, &InlineCandidate)]) {
        let original_block = calls[0].0;
        self.current_block = original_block;
        let block = &mut self.editor[self.current_block];
        let (insts, mut edges) = (mem::take(&mut block.insts), mem::take(&mut block.edges));
        let mut calls = calls.iter().peekable();
        for inst in insts {
            let Some(&(.., candidate)) = calls.next_if(|call| call.1 == inst) else {
                // An alloca is static only if it remains in the entry block.
                if original_block == BlockId::ENTRY && self.editor.get_alloca_size(self.editor.types, inst).is_some() {
                    self.allocas.push((original_block, inst));
                } else {
                    self.editor.append_instruction(inst);
                }
                continue;
            };
            let unwind = if self.editor[inst].op.is_terminator() { edges.pop() } else { None };
            self.inline_call(inst, candidate, unwind);
            if unwind.is_some() {
                self.editor.emit_instruction(Op::Jump, Type::VOID, &[]);
            }
        }
        self.end_block(edges);
    }

    fn end_block(&mut self, edges: SmallVec<Edge, 2>) {
        self.editor.finish_block(self.current_block);
        self.editor[self.current_block].edges = edges;
    }

    /// Emits the callee body in place of `call`, and makes the continuation block current.
    fn inline_call(&mut self, call: Value, candidate: &InlineCandidate, unwind: Option<Edge>) {
        let callee = &candidate.body;
        self.editor.set_location_from(call);
        self.cloner.reset_value_map(callee);
        let mut locals = self.map_arguments(call, candidate);
        let inlined_call = self.allocate_blocks_and_sites(call, callee, unwind, !locals.is_empty());
        self.clone_allocas(callee, &mut locals);
        for (id, block) in &callee.blocks {
            if id != BlockId::ENTRY {
                self.current_block = inlined_call.map_block(id);
                let params =
                    block.params.iter().map(|&param| self.cloner.clone_node(callee, self.editor, param)).collect();
                self.editor[self.current_block].params = params;
            }
            self.clone_block(&inlined_call, block);
        }
        if candidate.summary.personality.is_some() && self.editor.personality.is_none() {
            self.editor.personality =
                callee.personality.map(|value| self.cloner.get_mapped_value(callee, self.editor, value));
        }
        self.cloner.remap_operands(callee, self.editor);
        if let Some(unwind) = unwind {
            self.merge_landing_pad_clauses(&inlined_call, unwind.target);
        }
        self.current_block = inlined_call.continuation;
        let ty = self.editor.get_type(call);
        if ty != Type::VOID {
            let result = self.editor.add_node(Op::Param, ty, &[]);
            self.editor[inlined_call.continuation].params.push(result);
            self.editor.replace_all_uses(call, result);
        }
        // A lifetime marker after a tail call would prevent tail call optimisation.
        for local in locals.into_iter().filter(|_| !inlined_call.preserves_tail_calls) {
            self.editor.emit_instruction(Op::Intrinsic(Intrinsic::LifetimeEnd), Type::VOID, &[local]);
        }
    }

    /// Allocates empty blocks for the callee's blocks and the continuation, and inline sites for `call` and for each
    /// inline site of `callee`.
    fn allocate_blocks_and_sites<'c>(
        &mut self,
        call: Value,
        callee: &'c Body,
        unwind: Option<Edge>,
        has_byval_copies: bool,
    ) -> InlinedCall<'c> {
        let is_tail = self.editor[call].op.as_call().is_some_and(|call| self.editor[call].tail == TailCallKind::Tail);
        let (location, block_base) = (self.editor[call].location, self.editor.blocks.len() - 1);
        let has_site = location.metadata.is_some() && !has_excessive_inline_sites(callee);
        let inlined_call = InlinedCall {
            callee,
            location,
            inline_site: has_site.then(|| self.editor.inline_sites.next_key()),
            block_base,
            unwind,
            preserves_tail_calls: is_tail && !has_byval_copies,
            continuation: BlockId::new(block_base + callee.blocks.len()),
        };
        if has_site {
            self.editor.inline_sites.push(location);
            for &inner in callee.inline_sites.values() {
                self.editor.inline_sites.push(inlined_call.map_debug_location(inner));
            }
        }
        for _ in 0..callee.blocks.len() {
            self.editor.blocks.push(Block::default());
        }
        inlined_call
    }

    /// Maps the callee's parameters to the arguments of `call`. Returns the allocas created for `byval` parameters.
    fn map_arguments(&mut self, call: Value, candidate: &InlineCandidate) -> SmallVec<Value, 8> {
        let (module, mut copies) = (self.editor.module, SmallVec::new());
        let params = module.globals[candidate.id].as_function().map_or(&[][..], |function| &function.params);
        for (index, (param, &value)) in params.iter().zip(&candidate.body[BlockId::ENTRY].params).enumerate() {
            let mut argument = self.editor.get_operand(call, index);
            if let Some(element) =
                param.attributes.pointee.filter(|_| param.attributes.flags.contains(ParamFlags::BY_VAL))
            {
                let align = module.types.get_abi_align(element).max(param.attributes.align.unwrap_or_default());
                let [one, size] = [1, module.types.get_alloc_size(element)]
                    .map(|literal| self.editor.get_literal(Type::I64, literal.into()));
                let (copy, volatile) = (
                    self.editor.create_instruction(Op::Alloca { element, align }, param.ty, &[one]),
                    self.editor.get_bool(false),
                );
                self.emit_lifetime_start(copy, &mut copies);
                self.editor.emit_instruction(
                    Op::Intrinsic(Intrinsic::MemCpy),
                    Type::VOID,
                    &[copy, argument, size, volatile],
                );
                self.allocas.push((BlockId::ENTRY, copy));
                argument = copy;
            }
            self.cloner.map_value(value, argument);
        }
        copies
    }

    fn emit_lifetime_start(&mut self, alloca: Value, locals: &mut SmallVec<Value, 8>) {
        self.editor.emit_instruction(Op::Intrinsic(Intrinsic::LifetimeStart), Type::VOID, &[alloca]);
        locals.push(alloca);
    }

    /// Clones the allocas of `callee` into the entry block, and emits `lifetime.start` for those without lifetime
    /// markers.
    fn clone_allocas(&mut self, callee: &Body, locals: &mut SmallVec<Value, 8>) {
        let mut allocas = callee[BlockId::ENTRY]
            .insts
            .iter()
            .filter(|&&inst| matches!(callee[inst].op, Op::Alloca { .. }))
            .peekable();
        if allocas.peek().is_none() {
            return;
        }
        let mut has_lifetime_marker = vec![false; callee.nodes.len()];
        for (marker, _) in callee.nodes.iter().filter(|(_, node)| node.op == Op::Intrinsic(Intrinsic::LifetimeStart)) {
            if let Some(alloca) = find_marked_alloca(callee, marker) {
                has_lifetime_marker[alloca.index()] = true;
            }
        }
        for &alloca in allocas {
            let copy = self.cloner.clone_node(callee, self.editor, alloca);
            self.editor[copy].location = DebugLocation::default();
            self.allocas.push((BlockId::ENTRY, copy));
            if !has_lifetime_marker[alloca.index()] {
                self.emit_lifetime_start(copy, locals);
            }
        }
    }

    fn clone_block(&mut self, inlined_call: &InlinedCall, block: &Block) {
        let callee = inlined_call.callee;
        let mut edges: SmallVec<Edge, 2> = (block.edges.iter())
            .map(|edge| Edge {
                target: inlined_call.map_block(edge.target),
                arguments: self.cloner.clone_value_list(self.editor, &callee[edge.arguments]),
                ..*edge
            })
            .collect();
        for &original in &block.insts {
            match callee[original].op {
                Op::Alloca { .. } => continue,
                Op::Debug(_) if inlined_call.inline_site.is_none() => continue,
                _ => {}
            }
            let inst = self.cloner.clone_node(callee, self.editor, original);
            self.editor[inst].location = inlined_call.map_debug_location(callee[original].location);
            self.editor.append_instruction(inst);
            match (self.editor[inst].op, inlined_call.unwind) {
                (Op::Return, _) => edges.push(Edge {
                    arguments: self.convert_to_jump(inst),
                    ..Edge::from_target(inlined_call.continuation)
                }),
                (Op::Resume, Some(unwind)) => {
                    self.convert_to_jump(inst);
                    let mut edge = self.editor.copy_edge(unwind);
                    edge.arguments.len += self.cloner.clone_value_list(self.editor, callee.get_operands(original)).len;
                    edges.push(edge);
                }
                (Op::Call(call), unwind) => {
                    if !inlined_call.preserves_tail_calls && self.editor[call].tail == TailCallKind::Tail {
                        self.editor[call].tail = TailCallKind::Unmarked;
                    }
                    if let Some(unwind) = unwind.filter(|_| self.can_unwind(callee, original)) {
                        self.editor[inst].op = Op::Invoke(call);
                        let (next, unwind) = (self.editor.blocks.push(Block::default()), self.editor.copy_edge(unwind));
                        self.end_block(SmallVec::from([Edge::from_target(next), unwind]));
                        self.current_block = next;
                    }
                }
                _ => {}
            }
        }
        self.end_block(edges);
    }

    /// Converts `terminator` to a jump, and returns its former operands.
    fn convert_to_jump(&mut self, terminator: Value) -> ValueRange {
        self.editor[terminator].op = Op::Jump;
        mem::take(&mut self.editor[terminator].operands)
    }

    fn can_unwind(&self, callee: &Body, inst: Value) -> bool {
        let asm_unwinds = |call| matches!(&callee.calls[call].callee, Callee::Asm(asm) if asm.unwinds);
        (callee.get_callee(inst).is_some() || callee[inst].op.as_call().is_some_and(asm_unwinds))
            && !get_call_flags(self.editor.module, callee, inst).contains(FunctionFlags::NO_UNWIND)
    }

    /// Moves the landing pad of `block` to a new block, which passes the exception to `block` as its last parameter.
    fn split_landing_pad(&mut self, block: BlockId) {
        let Some(pad) = self.editor.get_landing_pad(block) else { return };
        let params: Vec<Value> =
            self.editor[block].params.clone().into_iter().map(|param| self.editor.clone_node(param)).collect();
        let new_pad = self.editor.clone_node(pad);
        let mut arguments = self.editor.add_values(&params);
        arguments.len += self.editor.add_values(&[new_pad]).len;
        self.editor.set_location_from(pad);
        let insts = vec![new_pad, self.editor.create_instruction(Op::Jump, Type::VOID, &[])];
        let entry = self.editor.blocks.push(Block {
            params,
            insts,
            edges: SmallVec::from([Edge { arguments, ..Edge::from_target(block) }]),
        });
        self.split_landing_pads.insert(block, entry);
        self.editor.replace_instruction(pad, Op::Param, &[]);
        self.editor[block].insts.remove(0);
        self.editor[block].params.push(pad);
    }

    /// Appends the clauses of the landing pad of `handler` to each inlined landing pad, so that it also catches the
    /// caller's exceptions.
    fn merge_landing_pad_clauses(&mut self, inlined_call: &InlinedCall, handler: BlockId) {
        let handler = self.split_landing_pads.get(&handler).copied().unwrap_or(handler);
        let Some(outer) = self.editor.get_landing_pad(handler) else { return };
        for block in inlined_call.callee.blocks.keys().skip(1) {
            let Some(inner) = self.editor.get_landing_pad(inlined_call.map_block(block)) else { continue };
            let mut clauses = self.editor.get_operands(inner).to_vec();
            clauses.extend(self.editor.get_operands(outer));
            let cleanup = [inner, outer].iter().any(|&pad| self.editor[pad].op == Op::LandingPad { cleanup: true });
            self.editor.replace_instruction(inner, Op::LandingPad { cleanup }, &clauses);
        }
    }
}

/// A call chain that folds to a few instructions would give each of its functions a frame for every later one.
fn has_excessive_inline_sites(callee: &Body) -> bool {
    const MAX_SITE_COUNT: usize = 128;
    const MAX_SITES_PER_INSTRUCTION: usize = 8;
    let excess = callee.inline_sites.len().saturating_sub(MAX_SITE_COUNT);
    excess > 0
        && excess > MAX_SITES_PER_INSTRUCTION * callee.blocks.values().map(|block| block.insts.len()).sum::<usize>()
}

impl InlinedCall<'_> {
    fn map_block(&self, original: BlockId) -> BlockId {
        BlockId::new(self.block_base + original.index())
    }

    /// Maps the callee debug location `location` into the caller. Instructions without a location receive that of the
    /// call.
    fn map_debug_location(&self, location: DebugLocation) -> DebugLocation {
        let Some(inline_site) = self.inline_site.filter(|_| location.metadata.is_some()) else { return self.location };
        let site_offset = location.inline_site.expand().map_or(0, |inner| inner.index() + 1);
        DebugLocation { inline_site: InlineSiteId::new(inline_site.index() + site_offset).into(), ..location }
    }
}
