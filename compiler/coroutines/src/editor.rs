//! Rewrites the blocks of a body.

use llc_ir::cfg::BlockOrder;
use llc_ir::{
    Align, Block, BlockId, Body, Call, Callee, Convention, DebugRecordKind, Edge, Intrinsic, MemoryAccess, NodeFlags,
    Op, Type, Types, Value,
};

/// The alignment that the allocator of a frame is assumed to provide.
pub const MAX_FRAME_ALIGN_BYTES: u64 = 16;

pub struct Editor<'e> {
    pub body: &'e mut Body,
    pub types: &'e Types,
    /// The instructions of the block being written.
    pub insts: Vec<Value>,
    /// The node whose position and debug location new instructions take.
    pub origin: Value,
}

impl<'e> Editor<'e> {
    pub fn new(body: &'e mut Body, types: &'e Types) -> Self {
        Self { origin: body[BlockId::ENTRY].get_terminator(), body, types, insts: Vec::new() }
    }

    pub fn emit_instruction(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        let value = self.body.add_node(op, ty, operands);
        (self.body[value].position, self.body[value].location) =
            (self.body[self.origin].position, self.body[self.origin].location);
        self.insts.push(value);
        value
    }

    pub fn get_scalar(&mut self, ty: Type, bits: u64) -> Value {
        self.body.add_scalar(self.types, ty, bits.into())
    }

    pub fn emit_offset(&mut self, base: Value, offset: u64) -> Value {
        if offset == 0 {
            base
        } else {
            self.emit_instruction(Op::Offset(offset as i64), self.body.get_type(base), &[base])
        }
    }

    pub fn get_access_align(&self, ty: Type) -> Align {
        self.types.get_abi_align(ty).min(Align::from_min_bytes(MAX_FRAME_ALIGN_BYTES))
    }

    pub fn emit_load(&mut self, ty: Type, base: Value, offset: u64) -> Value {
        let address = self.emit_offset(base, offset);
        self.emit_instruction(Op::Load(MemoryAccess::new_simple(self.get_access_align(ty))), ty, &[address])
    }

    pub fn emit_store(&mut self, value: Value, base: Value, offset: u64) {
        let (address, align) = (self.emit_offset(base, offset), self.get_access_align(self.body.get_type(value)));
        self.emit_instruction(Op::Store(MemoryAccess::new_simple(align)), Type::VOID, &[address, value]);
    }

    pub fn emit_alloca(&mut self, element: Type, align: Align) -> Value {
        let count = self.get_scalar(Type::I32, 1);
        self.emit_instruction(Op::Alloca { element, align }, Type::PTR, &[count])
    }

    pub fn emit_copy(&mut self, destination: Value, source: Value, byte_count: u64) {
        let (length, is_volatile) = (self.get_scalar(Type::I64, byte_count), self.get_scalar(Type::I1, 0));
        self.emit_instruction(
            Op::Intrinsic(Intrinsic::MemCpy),
            Type::VOID,
            &[destination, source, length, is_volatile],
        );
    }

    pub fn emit_call(&mut self, callee: Value, convention: Convention, argument: Value, result: Type) -> Value {
        let arguments = self.body.add_attributes(&[Default::default()]);
        let call = self.body.calls.push(Call { convention, ..Call::new(Callee::Pointer, arguments) });
        self.emit_instruction(Op::Call(call), result, &[argument, callee])
    }

    /// Returns the only element of `values` if it has type `ty`, and otherwise an aggregate that starts with `values`.
    /// Returns `None` for `void`.
    pub fn emit_members(&mut self, ty: Type, values: &[Value]) -> Option<Value> {
        match *values {
            _ if ty == Type::VOID => None,
            [value] if self.body.get_type(value) == ty => Some(value),
            _ => Some((0..).zip(values).fold(
                self.body.add_constant(Op::Undef, ty, &[]),
                |aggregate, (index, &value)| {
                    let path = self.body.add_indices(&[index]);
                    self.emit_instruction(Op::InsertValue(path), ty, &[aggregate, value])
                },
            )),
        }
    }

    /// Changes the operation of `inst`, and so of all its uses.
    pub fn replace_instruction(&mut self, inst: Value, op: Op, operands: &[Value]) {
        (self.body[inst].op, self.body[inst].operands) = (op, self.body.add_values(operands));
    }

    /// Turns `inst`, which must be left out of its block, into a scalar constant.
    pub fn replace_with_constant(&mut self, inst: Value, bits: u64) {
        self.replace_instruction(inst, Op::Scalar(bits), &[]);
        self.body[inst].flags = NodeFlags::CONSTANT;
    }

    pub fn create_block(&mut self) -> BlockId {
        self.body.blocks.push(Block::default())
    }

    pub fn create_edge(&mut self, target: BlockId, arguments: &[Value]) -> Edge {
        Edge { arguments: self.body.add_values(arguments), ..Edge::from_target(target) }
    }

    /// Moves the emitted instructions and a new terminator into `block`.
    pub fn finish_block(&mut self, block: BlockId, op: Op, operands: &[Value], edges: &[Edge]) {
        self.emit_instruction(op, Type::VOID, operands);
        self.body[block].insts = std::mem::take(&mut self.insts);
        self.body[block].edges = edges.iter().copied().collect();
    }

    /// Finishes `block` with a jump to a new block, which it returns.
    pub fn jump_to_new_block(&mut self, block: BlockId) -> BlockId {
        let next = self.create_block();
        self.finish_block(block, Op::Jump, &[], &[Edge::from_target(next)]);
        next
    }

    /// Removes the terminator of `block`, and makes its other instructions the emitted ones.
    pub fn reopen_block(&mut self, block: BlockId) {
        self.insts = std::mem::take(&mut self.body[block].insts);
        self.origin = self.insts.pop().expect("block has no terminator");
    }

    /// Replaces the instructions of each block with those that `visit` emits for them.
    pub fn rewrite_blocks(&mut self, mut visit: impl FnMut(&mut Self, BlockId, Value)) {
        for block in self.body.blocks.keys() {
            for inst in std::mem::take(&mut self.body[block].insts) {
                self.origin = inst;
                visit(self, block, inst);
            }
            self.body[block].insts = std::mem::take(&mut self.insts);
        }
    }

    /// Applies `map` to the operands of `inst`, and to the edge arguments of `block` if `inst` is its terminator. Then
    /// emits `inst`. A debug record is emitted unchanged.
    pub fn emit_with_mapped_operands(
        &mut self,
        block: BlockId,
        inst: Value,
        mut map: impl FnMut(&mut Self, Value) -> Value,
    ) {
        let op = self.body[inst].op;
        let mut ranges = vec![self.body[inst].operands];
        ranges.extend(self.body[block].edges.iter().filter(|_| op.is_terminator()).map(|edge| edge.arguments));
        for index in ranges.into_iter().filter(|_| !matches!(op, Op::Debug(_))).flat_map(|range| range.range()) {
            self.body.value_pool[index] = map(self, self.body.value_pool[index]);
        }
        self.insts.push(inst);
    }

    /// Folds branches on constants, empties the unreachable blocks, and drops the debug references to their values.
    pub fn remove_unreachable_code(&mut self) {
        for block in self.body.blocks.keys() {
            let terminator = self.body[block].get_terminator();
            if self.body[terminator].op == Op::Branch
                && let Some(condition) = self.body.get_scalar_bits(self.body.get_operands(terminator)[0])
            {
                self.body[block].edges.remove(usize::from(condition != 0));
                self.replace_instruction(terminator, Op::Jump, &[]);
            }
        }
        let mut order = BlockOrder::default();
        order.compute_order(self.body);
        let mut is_defined: Vec<bool> = self.body.nodes.values().map(|node| node.is_constant()).collect();
        for block in self.body.blocks.keys() {
            let Block { params, insts, .. } = &mut self.body[block];
            if order.is_reachable(block) {
                params.iter().chain(&*insts).for_each(|value| is_defined[value.as_u32() as usize] = true);
            } else {
                params.clear();
                self.finish_block(block, Op::Unreachable, &[], &[]);
            }
        }
        let is_defined = |value: &Value| is_defined[value.as_u32() as usize];
        self.body.names.retain(|(value, _)| is_defined(value));
        self.rewrite_blocks(|editor, _, inst| {
            if let Op::Debug(record) = editor.body[inst].op
                && !editor.body.get_operands(inst).iter().all(is_defined)
            {
                if editor.body[record].kind == DebugRecordKind::Declare {
                    return;
                }
                editor.body[inst].operands = Default::default();
            }
            editor.insts.push(inst);
        });
    }
}

/// Returns the operands of `inst`, followed by the edge arguments of `block` if `inst` is its terminator. A debug record
/// has no uses.
pub fn iter_uses(body: &Body, block: BlockId, inst: Value) -> impl Iterator<Item = Value> {
    let op = body[inst].op;
    let edges = body[block].edges.iter().filter(move |_| op.is_terminator());
    let operands = if matches!(op, Op::Debug(_)) { &[] } else { body.get_operands(inst) };
    operands.iter().chain(edges.flat_map(|edge| &body[edge.arguments])).copied()
}

/// Returns each instruction with its block.
pub fn iter_instructions(body: &Body) -> impl Iterator<Item = (BlockId, Value)> {
    body.blocks.iter().flat_map(|(id, block)| block.insts.iter().map(move |&inst| (id, inst)))
}

/// Returns the base of `pointer` and its constant offset from that base.
pub fn strip_offsets(body: &Body, mut pointer: Value) -> (Value, u64) {
    let mut total = 0u64;
    while let (Op::Offset(offset), false) = (body[pointer].op, body[pointer].is_constant()) {
        (pointer, total) = (body.get_operands(pointer)[0], total.wrapping_add_signed(offset));
    }
    (pointer, total)
}

pub fn is_lifetime_marker(op: Op) -> bool {
    matches!(op, Op::Intrinsic(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
}
