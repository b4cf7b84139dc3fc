//! Mutable access to a function body, with constant uniquing, deferred value replacement and instruction emission.

use std::mem;
use std::ops::{Deref, DerefMut};

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use llc_ir::{
    BlockId, Body, ByteRange, DebugLocation, FunctionFlags, GlobalId, IndexRange, Module, NodeFlags, Op, Position,
    Type, Types, Value, ValueRange, fold,
};
use rustc_hash::FxHashMap;

use crate::context::{FunctionSummary, ModuleContext};
use crate::inline::matches_signature;

/// The maximum recursion depth of instruction folding.
const MAX_FOLD_DEPTH: u32 = 12;
const MIN_CONSTANT_TABLE_CAPACITY: usize = 256;

/// The buffers that an [`Editor`] reuses across function bodies.
#[derive(Default)]
pub struct EditorTables {
    replacements: SecondaryMap<Value, PackedOption<Value>>,
    has_replacements: bool,
    simple_constants: FxHashMap<(Op, Type), Value>,
    compound_constants: FxHashMap<(Op, Type, Vec<u32>), Value>,
    is_interned: SecondaryMap<Value, bool>,
    emitted: Vec<Value>,
    scratch_insts: Vec<Value>,
}

impl EditorTables {
    /// Follows the replacement chain of `value`, with path compression.
    #[inline]
    fn resolve_value(&mut self, value: Value) -> Value {
        let Some(mut last) = self.replacements[value].expand() else { return value };
        while let Some(next) = self.replacements[last].expand() {
            last = next;
        }
        let mut current = value;
        while current != last {
            current = mem::replace(&mut self.replacements[current], last.into()).expand().unwrap_or(last);
        }
        last
    }
}

/// Equal constants are interned to one node, so passes can compare values by id regardless of the input format.
pub struct Editor<'a> {
    pub body: &'a mut Body,
    pub module: &'a Module,
    pub types: &'a Types,
    pub context: &'a ModuleContext<'a>,
    pub function: GlobalId,
    /// Enables the folds whose results hide a condition from GVN and jump threading.
    pub allows_late_folds: bool,
    /// Only the summaries of functions with a lower rank in the bottom-up order are visible.
    rank_limit: u32,
    tables: &'a mut EditorTables,
    current_location: (Position, DebugLocation),
    fold_depth: u32,
}

impl Deref for Editor<'_> {
    type Target = Body;

    fn deref(&self) -> &Body {
        self.body
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut Body {
        self.body
    }
}

impl<'a> Editor<'a> {
    pub fn new(
        context: &'a ModuleContext<'a>,
        function: GlobalId,
        rank_limit: u32,
        body: &'a mut Body,
        tables: &'a mut EditorTables,
    ) -> Self {
        tables.replacements.clear();
        tables.simple_constants.clear();
        // Clearing is linear in the capacity, so shrink the table after a large function.
        tables.simple_constants.shrink_to(body.nodes.len().max(MIN_CONSTANT_TABLE_CAPACITY));
        tables.compound_constants.clear();
        tables.is_interned.clear();
        let module = context.module;
        let mut editor = Self {
            body,
            module,
            types: &module.types,
            context,
            function,
            allows_late_folds: false,
            rank_limit,
            tables,
            current_location: Default::default(),
            fold_depth: 0,
        };
        editor.intern_constants();
        editor
    }

    /// Interns the constants that were added to `body` directly, replacing duplicates.
    pub fn intern_constants(&mut self) {
        self.tables.replacements.resize(self.body.nodes.len());
        self.tables.is_interned.resize(self.body.nodes.len());
        for value in self.nodes.keys() {
            if self[value].is_constant() {
                self.intern_constant(value);
            }
        }

        self.apply_replacements();
    }

    fn intern_constant(&mut self, constant: Value) -> Value {
        if mem::replace(&mut self.tables.is_interned[constant], true) {
            return self.resolve_value(constant);
        }
        let node = self[constant];
        let widen_bytes = |range: ByteRange| self[range].iter().map(|&byte| byte.into()).collect();
        let (op, mut contents) = match node.op {
            Op::Bytes(byte_range) => (Op::Bytes(ByteRange::default()), widen_bytes(byte_range)),
            Op::DataAddress(byte_range) => (Op::DataAddress(ByteRange::default()), widen_bytes(byte_range)),
            Op::Shuffle(mask) => (Op::Shuffle(IndexRange::default()), self[mask].to_vec()),
            op => (op, Vec::new()),
        };
        for pool_index in node.operands.range() {
            self.body.value_pool[pool_index] = self.intern_constant(self.value_pool[pool_index]);
            contents.push(self.value_pool[pool_index].as_u32());
        }
        let interned = if contents.is_empty() {
            *self.tables.simple_constants.entry((op, node.ty)).or_insert(constant)
        } else {
            *self.tables.compound_constants.entry((op, node.ty, contents)).or_insert(constant)
        };
        if interned != constant {
            self.replace_all_uses(constant, interned);
        }
        interned
    }

    /// Returns the interned constant for `op` and `ty`. It must have no operands or pool data.
    pub fn get_constant(&mut self, op: Op, ty: Type) -> Value {
        *self.tables.simple_constants.entry((op, ty)).or_insert_with(|| self.body.add_constant(op, ty, &[]))
    }

    pub fn get_undef(&mut self, ty: Type) -> Value {
        self.get_constant(Op::Undef, ty)
    }

    /// Returns the interned scalar constant of type `ty` whose low 128 bits are `bits`.
    pub fn get_literal(&mut self, ty: Type, bits: u128) -> Value {
        match self.types.get_bit_width(ty) {
            width @ ..=64 => self.get_constant(Op::Scalar(fold::truncate_bits(bits, width as u32) as u64), ty),
            _ if bits == 0 => self.get_constant(Op::Zero, ty),
            _ => {
                let constant = self.body.add_scalar(self.types, ty, bits);
                self.intern_constant(constant)
            }
        }
    }

    /// Returns the interned constant for `op`, which takes the constants `operands`.
    pub fn get_compound_constant(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let constant = self.body.add_constant(op, ty, operands);
        self.intern_constant(constant)
    }

    pub fn get_bool(&mut self, value: bool) -> Value {
        self.get_literal(Type::I1, value.into())
    }

    pub fn is_undef(&self, value: Value) -> bool {
        self[value].op == Op::Undef
    }

    #[inline]
    pub fn get_operand(&self, inst: Value, index: usize) -> Value {
        self.get_operands(inst)[index]
    }

    pub fn set_operand(&mut self, inst: Value, index: usize, value: Value) {
        let operands = self[inst].operands;
        self.body[operands][index] = value;
    }

    /// Records that all uses of `old` are to be replaced with `new`. Takes effect in [`Self::apply_replacements`].
    #[inline]
    pub fn replace_all_uses(&mut self, old: Value, new: Value) {
        self.tables.replacements[old] = new.into();
        self.tables.has_replacements = true;
    }

    /// Returns the replacement of `value`, or `value` if it has none.
    #[inline]
    pub fn resolve_value(&mut self, value: Value) -> Value {
        self.tables.resolve_value(value)
    }

    #[inline]
    pub fn resolve_values(&mut self, values: ValueRange) {
        for value in &mut self.body[values] {
            *value = self.tables.resolve_value(*value);
        }
    }

    pub fn apply_replacements(&mut self) {
        if mem::take(&mut self.tables.has_replacements) {
            self.resolve_values(ValueRange { start: 0, len: self.value_pool.len() as u32 });
        }
    }

    /// Sets the source position and debug location of subsequently emitted instructions to those of `inst`.
    #[inline]
    pub fn set_location_from(&mut self, inst: Value) {
        self.current_location = (self[inst].position, self[inst].location);
    }

    pub fn clear_location(&mut self) {
        self.current_location = Default::default();
    }

    /// Creates an instruction without inserting it into a block.
    pub fn create_instruction(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.body.add_node(op, ty, operands);
        (self.body[inst].position, self.body[inst].location) = self.current_location;
        inst
    }

    /// Creates an instruction and appends it to the current block.
    pub fn emit_instruction(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = self.create_instruction(op, ty, operands);
        self.append_instruction(inst);
        inst
    }

    /// Like [`Self::emit_instruction`], but first tries to fold the operation, which must be pure.
    pub fn fold_or_emit(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.fold_or_emit_with_flags(op, ty, operands, NodeFlags::empty())
    }

    pub fn fold_or_emit_with_flags(&mut self, op: Op, ty: Type, operands: &[Value], flags: NodeFlags) -> Value {
        let inst = self.create_instruction(op, ty, operands);
        self.body[inst].flags = flags;
        self.fold_depth += 1;
        let folded = if self.fold_depth <= MAX_FOLD_DEPTH { self.fold_instruction(inst) } else { None };
        self.fold_depth -= 1;
        folded.unwrap_or_else(|| {
            self.append_instruction(inst);
            inst
        })
    }

    #[inline]
    pub fn append_instruction(&mut self, inst: Value) {
        self.tables.emitted.push(inst);
    }

    /// Returns the instructions appended since the last call to [`Self::finish_block`].
    pub fn get_emitted_instructions(&self) -> &[Value] {
        &self.tables.emitted
    }

    pub fn discard_emitted_instructions(&mut self) {
        self.tables.emitted.clear();
    }

    /// Moves the emitted instructions to the end of `block`.
    pub fn finish_block(&mut self, block: BlockId) {
        self.body[block].insts.append(&mut self.tables.emitted);
    }

    /// Moves the emitted instructions from `first_index` onwards to the end of `block`.
    pub fn move_emitted_instructions(&mut self, first_index: usize, block: BlockId) {
        self.body[block].insts.extend(self.tables.emitted.drain(first_index..));
    }

    /// Removes all instructions from `block` and calls `visit` on each in order. `visit` must append the instructions
    /// to keep.
    #[inline]
    pub fn rewrite_block(&mut self, block: BlockId, mut visit: impl FnMut(&mut Self, Value)) {
        let mut insts = mem::take(&mut self.tables.scratch_insts);
        insts.append(&mut self.body[block].insts);
        for inst in insts.drain(..) {
            self.set_location_from(inst);
            visit(self, inst);
        }
        self.tables.scratch_insts = insts;
        self.finish_block(block);
    }

    /// Inserts each of `insts` at the start of its block, after any landing pad.
    pub fn prepend_instructions(&mut self, insts: &mut Vec<(BlockId, Value)>) {
        insts.sort_by_key(|entry| entry.0);
        for group in insts.chunk_by(|a, b| a.0 == b.0) {
            let block = group[0].0;
            let insertion_index = usize::from(self.get_landing_pad(block).is_some());
            self.body[block].insts.splice(insertion_index..insertion_index, group.iter().map(|entry| entry.1));
        }
        insts.clear();
    }

    pub fn get_landing_pad(&self, block: BlockId) -> Option<Value> {
        self[block].insts.first().copied().filter(|&first| matches!(self[first].op, Op::LandingPad { .. }))
    }

    /// Replaces the operation and operands of `inst` in place, and clears its flags. The result must be equivalent.
    pub fn replace_instruction(&mut self, inst: Value, op: Op, operands: &[Value]) {
        let operands = self.add_values(operands);
        let node = &mut self.body[inst];
        (node.op, node.operands, node.flags) = (op, operands, NodeFlags::empty());
    }

    pub fn copy_values(&mut self, values: ValueRange) -> ValueRange {
        let start = self.value_pool.len() as u32;
        self.value_pool.extend_from_within(values.range());
        ValueRange { start, len: values.len }
    }

    /// Iterates over the instructions of `block`, excluding debug records, which must not affect optimisation
    /// decisions.
    pub fn iter_non_debug_insts(&self, block: BlockId) -> impl DoubleEndedIterator<Item = Value> {
        self[block].insts.iter().copied().filter(|&inst| !matches!(self[inst].op, Op::Debug(_)))
    }

    /// Returns the number of uses of each value, excluding those by debug records.
    pub fn count_uses(&self) -> SecondaryMap<Value, u32> {
        let mut use_counts = SecondaryMap::new();
        use_counts.resize(self.nodes.len());
        for (id, block) in &self.blocks {
            let operands = self.iter_non_debug_insts(id).flat_map(|inst| self.get_operands(inst));
            let arguments = block.edges.iter().flat_map(|edge| &self[edge.arguments]);
            operands.chain(arguments).for_each(|&value| use_counts[value] += 1);
        }
        use_counts
    }

    /// Clones the node `value` and its operand list, without inserting the clone into a block.
    pub fn clone_node(&mut self, value: Value) -> Value {
        let mut node = self[value];
        node.operands = self.copy_values(node.operands);
        self.nodes.push(node)
    }

    pub fn prefers_size(&self) -> bool {
        let flags = self.module.globals[self.function].attributes.flags;
        self.context.prefers_size || flags.intersects(FunctionFlags::OPT_SIZE | FunctionFlags::COLD)
    }

    /// Returns the summary of the direct callee of `call`.
    #[inline]
    pub fn get_callee_summary(&self, call: Value) -> Option<&'a FunctionSummary> {
        self.context.get_summary(self.get_direct_callee(call)?, self.rank_limit)
    }

    /// Returns the explicit and the inferred attributes of the call `inst`.
    pub fn get_call_flags(&self, inst: Value) -> FunctionFlags {
        let mut inferred_flags =
            self.get_callee_summary(inst).map(|summary| summary.attributes.flags).unwrap_or_default();
        // A mismatched call may pass a pointer as an integer.
        if inferred_flags.contains(FunctionFlags::ARGUMENT_MEMORY_ONLY) && !self.matches_callee_signature(inst) {
            inferred_flags.remove(FunctionFlags::ARGUMENT_MEMORY_ONLY);
        }
        get_call_flags(self.module, self, inst) | inferred_flags
    }

    pub fn matches_callee_signature(&self, call: Value) -> bool {
        self.get_direct_callee(call).is_some_and(|callee| matches_signature(self, call, &self.module.globals[callee]))
    }
}

/// Returns the union of the call-site attributes of `inst` and the attributes of its direct callee.
pub fn get_call_flags(module: &Module, body: &Body, inst: Value) -> FunctionFlags {
    let call_site_flags = body[inst].op.as_call().map(|call| body[call].flags).unwrap_or_default();
    body.get_direct_callee(inst)
        .map_or(call_site_flags, |callee| call_site_flags | module.globals[callee].attributes.flags)
}
