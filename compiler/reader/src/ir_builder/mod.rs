//! Builds a [`Body`] from instructions in source order, and verifies each instruction as it is added.
//!
//! The text and bitcode readers share this builder, so they produce identical IR. Each use of a constant gets its own
//! node.

mod calls;
mod constants;
mod control;
mod finalise;
mod fix_it_hints;
mod locals;
mod memory;
mod operations;
mod scalable;
mod type_tests;

use llc_ir::cfg::{DominatorTree, Predecessors};
use llc_ir::{
    Block, BlockId, Body, DebugInfo, DebugRecord, Diagnostic, Function, GlobalId, MetadataId, Node, NodeFlags, Op,
    Position, Result, Type, Types, Value,
};

pub use calls::{CallKind, CallSite, CallTarget};
pub use constants::{ArrayBuilder, Constant};
pub use locals::LocalId;

use crate::context::Context;
use crate::types::TypeChecker;
use crate::verify;

/// Per-thread buffers that are reused across bodies.
#[derive(Default)]
pub struct Scratch {
    locals: locals::Locals,
    phis: Vec<control::Phi>,
    incoming: Vec<control::PhiIncoming>,
    /// The blocks that end in an `invoke` of an intrinsic that cannot unwind.
    nounwind_invoke_blocks: Vec<BlockId>,
    must_tail_calls: Vec<(BlockId, Value)>,
    type_tests: Vec<Value>,
    free_blocks: Vec<Block>,
    entries_by_block: Vec<finalise::PhiEntries>,
    predecessors: Predecessors,
    dominators: DominatorTree,
}

pub struct Builder<'b> {
    pub context: &'b Context,
    pub types: &'b Types,
    pub body: &'b mut Body,
    /// Source position of the instruction or constant expression being built.
    pub position: Position,
    scratch: &'b mut Scratch,
    owner: Option<GlobalId>,
    block: BlockId,
    /// Index in the current block of the first node of the current instruction.
    first_inst: usize,
    current_phi: Option<Value>,
    /// Number of non-phi source instructions in the current block, including those that emit no node.
    instruction_count: u32,
    is_terminated: bool,
    has_landing_pads: bool,
    has_no_builtin_attributes: bool,
    /// The first call of `llvm.vscale`.
    vscale_position: Option<Position>,
    /// Number of constant expressions that enclose the operation being built.
    constant_depth: u32,
}

impl<'b> Builder<'b> {
    /// Clears `body` and starts the function body or initialiser of `owner`.
    pub fn new(context: &'b Context, scratch: &'b mut Scratch, body: &'b mut Body, owner: Option<GlobalId>) -> Self {
        // Bound the free list: otherwise each body that the optimiser grew would add more blocks to it.
        if scratch.free_blocks.len() < body.blocks.len() {
            scratch.free_blocks.extend(body.blocks.values_mut().map(std::mem::take));
        }
        body.clear();
        scratch.locals.clear();
        scratch.phis.clear();
        scratch.incoming.clear();
        scratch.nounwind_invoke_blocks.clear();
        scratch.must_tail_calls.clear();
        scratch.type_tests.clear();
        Self {
            context,
            types: &context.module.types,
            body,
            position: owner.map_or(Position::NONE, |owner| context.module.globals[owner].position),
            scratch,
            owner,
            block: BlockId::ENTRY,
            first_inst: 0,
            current_phi: None,
            instruction_count: 0,
            is_terminated: true,
            has_landing_pads: false,
            vscale_position: None,
            has_no_builtin_attributes: owner.is_some_and(|owner| {
                context.module.globals[owner].attributes.strings.iter().any(|entry| entry.0.starts_with("no-builtin"))
            }),
            constant_depth: 0,
        }
    }

    pub fn get_owner(&self) -> GlobalId {
        self.owner.expect("the builder has an owning global")
    }

    pub fn get_function(&self) -> &'b Function {
        self.context.module.globals[self.get_owner()].as_function().expect("the owner of a function body is a function")
    }

    #[inline]
    pub fn get_type_rules(&self) -> TypeChecker<'b> {
        TypeChecker { types: self.types, position: self.position }
    }

    #[inline]
    pub fn get_type(&self, value: Value) -> Type {
        self.body.get_type(value)
    }

    #[inline]
    pub fn is_terminated(&self) -> bool {
        self.is_terminated
    }

    pub fn start_block(&mut self) -> BlockId {
        let mut block = self.scratch.free_blocks.pop().unwrap_or_default();
        block.params.clear();
        block.insts.clear();
        block.edges.clear();
        self.block = self.body.blocks.push(block);
        (self.instruction_count, self.first_inst, self.is_terminated) = (0, 0, false);
        self.block
    }

    /// Adds a parameter to the current block.
    pub fn add_parameter(&mut self, ty: Type) -> Value {
        let value = self.add_node(Op::Param, ty, &[], NodeFlags::empty());
        self.body[self.block].params.push(value);
        value
    }

    #[inline]
    pub fn start_instruction(&mut self, position: Position) {
        self.position = position;
        self.first_inst = self.body[self.block].insts.len();
        self.current_phi = None;
        self.instruction_count += 1;
    }

    /// Sets the `!dbg` location of the current instruction.
    pub fn set_location(&mut self, location: MetadataId) {
        let Body { blocks, nodes, .. } = self.body;
        for &value in blocks[self.block].insts[self.first_inst..].iter().chain(&self.current_phi) {
            nodes[value].location.metadata = location.into();
        }
    }

    /// Whether value names are recorded, which only IR-level debug information requires.
    #[inline]
    pub fn needs_value_names(&self) -> bool {
        self.context.debug_info == DebugInfo::Ir
    }

    pub fn set_name(&mut self, value: Value, name: &[u8]) {
        let name = self.body.add_bytes(name);
        self.body.names.push((value, name));
    }

    /// Appends a debug record to the current block. `values` is dropped if any element is `undef`.
    pub fn emit_debug_record(&mut self, record: DebugRecord, values: &[Value], location: Option<MetadataId>) {
        let is_undefined = |&value: &Value| self.body[value].op == Op::Undef && self.body[value].is_constant();
        let values = if values.iter().any(is_undefined) { &[] } else { values };
        if values.is_empty() && record.kind == llc_ir::DebugRecordKind::Declare {
            return;
        }
        let record = self.body.debug_records.push(record);
        let value = self.emit_node(Op::Debug(record), Type::VOID, values);
        self.body[value].location.metadata = location.into();
    }

    /// Adds a debug record before the nodes of the current instruction.
    pub fn insert_debug_record_before_instruction(
        &mut self,
        record: DebugRecord,
        values: &[Value],
        location: MetadataId,
    ) {
        let insts = &self.body[self.block].insts;
        let count = insts.len();
        if insts.get(self.first_inst).is_some_and(|&first| matches!(self.body[first].op, Op::LandingPad { .. })) {
            return;
        }
        self.emit_debug_record(record, values, Some(location));
        let insts = &mut self.body[self.block].insts;
        let added_count = insts.len() - count;
        insts[self.first_inst..].rotate_right(added_count);
        self.first_inst += added_count;
    }

    /// Returns the type of the owner's initialiser, aliasee or resolver.
    pub fn get_initializer_type(&self) -> Type {
        let global = &self.context.module.globals[self.get_owner()];
        global.as_variable().map_or(Type::get_pointer(global.address_space), |variable| variable.value_type)
    }

    pub fn finish_initializer(&self, value: Value) -> Result<Value> {
        self.require_type(value, "the initialiser", self.get_initializer_type())?;
        verify::check_initializer(&self.context.module.globals[self.get_owner()], self.body, value)?;
        Ok(value)
    }

    #[inline]
    fn add_node(&mut self, op: Op, ty: Type, operands: &[Value], flags: NodeFlags) -> Value {
        let start = self.body.value_pool.len() as u32;
        // Operand lists are short, so an element-wise copy is faster than `memcpy`.
        self.body.value_pool.extend(operands.iter().copied());
        let operands = llc_ir::ValueRange { start, len: operands.len() as u32 };
        self.body.nodes.push(Node { op, ty, operands, flags, position: self.position, location: Default::default() })
    }

    #[inline]
    pub fn emit_node(&mut self, op: Op, ty: Type, operands: &[Value]) -> Value {
        self.emit_with_flags(op, ty, operands, NodeFlags::empty())
    }

    /// Appends an instruction, or creates a constant expression node if `constant_depth` is non-zero.
    #[inline]
    pub fn emit_with_flags(&mut self, op: Op, ty: Type, operands: &[Value], flags: NodeFlags) -> Value {
        if self.constant_depth > 0 {
            return self.build_literal(op, ty, operands);
        }
        let value = self.add_node(op, ty, operands, flags);
        self.body[self.block].insts.push(value);
        value
    }

    #[cold]
    pub fn create_error(&self, message: impl Into<String>) -> Box<Diagnostic> {
        Diagnostic::new_invalid(self.position, message)
    }

    pub fn create_pc_sections_error(&self) -> Box<Diagnostic> {
        Diagnostic::new_unsupported(self.position, "`!pcsections` is not supported")
    }

    #[inline]
    pub fn require_condition(&self, condition: bool, message: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.create_error(message)) }
    }

    /// Reports that `role` must be of type class `kind` rather than `found`, unless `condition` is true.
    #[inline]
    pub fn require_kind(&self, condition: bool, role: &str, kind: &str, found: Type) -> Result<()> {
        if condition { Ok(()) } else { Err(self.create_type_error(role, kind, found)) }
    }

    #[inline]
    pub fn require_type(&self, value: Value, role: &str, expected: Type) -> Result<()> {
        let found = self.get_type(value);
        if found == expected {
            return Ok(());
        }
        Err(self.create_type_error(role, &format!("`{}`", self.types.display_type(expected)), found))
    }

    #[cold]
    fn create_type_error(&self, role: &str, kind: &str, found: Type) -> Box<Diagnostic> {
        if self.get_type_rules().find_unsupported_type(found).is_some() {
            return self.get_type_rules().create_unsized_error(found);
        }
        self.create_error(format!("{role} must be {kind}, not `{}`", self.types.display_type(found)))
    }
}
