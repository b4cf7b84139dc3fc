//! Tracks the definitions and uses of a function's local values, including forward references.
//!
//! Dominance is checked on locals rather than nodes, because some instructions emit no node.

use cranelift_entity::packed_option::ReservedValue;
use llc_ir::{BlockId, Diagnostic, NodeFlags, Op, Position, Result, Type, Value};

use super::Builder;

/// ID of a parameter or an instruction result. Readers assign IDs densely, in any order.
pub type LocalId = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LocalState {
    Unreferenced,
    /// Used but not yet defined. Its value is a placeholder.
    ForwardReferenced,
    Defined,
    /// The result of an `invoke`, which is defined only on the normal edge.
    InvokeResult,
}

#[derive(Clone, Copy)]
pub(super) struct Local {
    pub state: LocalState,
    pub value: Value,
    pub ty: Type,
    pub block: BlockId,
    /// Source position of the definition, or of the first use while the local is undefined.
    pub position: Position,
}

/// A use whose dominance check is deferred until the CFG is complete.
#[derive(Clone, Copy)]
pub(super) struct DeferredUse {
    pub local: LocalId,
    pub block: BlockId,
    pub position: Position,
}

#[derive(Default)]
pub(super) struct Locals {
    pub entries: Vec<Local>,
    pub deferred_uses: Vec<DeferredUse>,
    pub forward_reference_count: usize,
    /// Whether any non-phi operand is a placeholder.
    pub has_forward_operands: bool,
}

impl Locals {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.deferred_uses.clear();
        (self.forward_reference_count, self.has_forward_operands) = (0, false);
    }
}

impl Builder<'_> {
    #[inline]
    pub fn create_local(&mut self) -> LocalId {
        let entries = &mut self.scratch.locals.entries;
        let (value, block) = (Value::reserved_value(), BlockId::ENTRY);
        entries.push(Local { state: LocalState::Unreferenced, value, ty: Type::VOID, block, position: Position::NONE });
        entries.len() as LocalId - 1
    }

    /// Allocates locals up to and including `id`, for a reader that assigns its own IDs.
    #[inline]
    pub fn reserve_local(&mut self, id: LocalId) {
        while self.scratch.locals.entries.len() <= id as usize {
            self.create_local();
        }
    }

    #[inline]
    pub fn get_local_type(&self, id: LocalId) -> Type {
        self.scratch.locals.entries[id as usize].ty
    }

    /// Returns the source position of the definition of `id`, or `None` if it is not yet defined.
    #[inline]
    pub fn get_definition_position(&self, id: LocalId) -> Option<Position> {
        let local = &self.scratch.locals.entries[id as usize];
        matches!(local.state, LocalState::Defined | LocalState::InvokeResult).then_some(local.position)
    }

    /// Returns the first local that is used but not defined, with the source position of that use.
    pub fn find_undefined_local(&self) -> Option<(LocalId, Position)> {
        let locals = &self.scratch.locals;
        let mut entries = (0..).zip(&locals.entries).take_while(|_| locals.forward_reference_count > 0);
        entries.find(|(_, local)| local.state == LocalState::ForwardReferenced).map(|(id, local)| (id, local.position))
    }

    /// Defines local `id` as `value`, the result of the current instruction.
    #[inline]
    pub fn define_local(&mut self, id: LocalId, value: Value, position: Position) -> Result<()> {
        let (ty, block) = (self.get_type(value), self.block);
        let previous = self.scratch.locals.entries[id as usize];
        if previous.state == LocalState::ForwardReferenced {
            if previous.ty != ty {
                return Err(self.create_type_mismatch_error(previous.ty, previous.position, ty, position, "defined"));
            }
            self.scratch.locals.forward_reference_count -= 1;
        }
        let is_invoke_result = self.is_terminated && !matches!(self.body[value].op, Op::CallBranch(_));
        let state = if is_invoke_result { LocalState::InvokeResult } else { LocalState::Defined };
        self.scratch.locals.entries[id as usize] = Local { state, value, ty, block, position };
        Ok(())
    }

    /// Returns local `id` as an operand of the current instruction, and checks or defers dominance.
    #[inline]
    pub fn use_local(&mut self, id: LocalId, ty: Type, position: Position) -> Result<Value> {
        let local = &self.scratch.locals.entries[id as usize];
        let trivially_dominates = local.block == self.block || local.block == BlockId::ENTRY;
        if local.state == LocalState::Defined && local.ty == ty && trivially_dominates {
            return Ok(local.value);
        }
        self.scratch.locals.deferred_uses.push(DeferredUse { local: id, block: self.block, position });
        self.reference_local(id, ty, position)
    }

    /// Returns local `id` without a dominance check, as debug record operands require.
    pub fn reference_local(&mut self, id: LocalId, ty: Type, position: Position) -> Result<Value> {
        let local = self.get_or_declare_local(id, ty, position)?;
        self.scratch.locals.has_forward_operands |= local.state == LocalState::ForwardReferenced;
        Ok(local.value)
    }

    #[inline]
    pub(super) fn get_or_declare_local(&mut self, id: LocalId, ty: Type, position: Position) -> Result<Local> {
        let mut local = self.scratch.locals.entries[id as usize];
        if local.state == LocalState::Unreferenced {
            let value = self.add_node(Op::Undef, ty, &[], NodeFlags::empty());
            self.body[value].position = Position(id);
            local = Local { state: LocalState::ForwardReferenced, value, ty, block: self.block, position };
            self.scratch.locals.entries[id as usize] = local;
            self.scratch.locals.forward_reference_count += 1;
        } else if local.ty != ty {
            let previous_verb = if local.state == LocalState::ForwardReferenced { "used" } else { "defined" };
            return Err(self.create_type_mismatch_error(ty, position, local.ty, local.position, previous_verb));
        }
        Ok(local)
    }

    #[cold]
    fn create_type_mismatch_error(
        &self,
        used: Type,
        use_position: Position,
        actual: Type,
        other_position: Position,
        verb: &str,
    ) -> Box<Diagnostic> {
        let (used, actual) = (self.types.display_type(used), self.types.display_type(actual));
        Diagnostic::new_invalid(use_position, format!("this value is used as `{used}`, but its type is `{actual}`"))
            .with_label(other_position, format!("{verb} here as `{actual}`"))
    }

    /// Returns the local that `value` is a placeholder for. A placeholder is a non-constant `Undef` node.
    #[inline]
    fn get_placeholder_local(&self, value: Value) -> Option<LocalId> {
        let node = &self.body[value];
        (matches!(node.op, Op::Undef) && !node.is_constant()).then_some(node.position.0)
    }

    /// Returns the result of an instruction that is an identity operation on `value`.
    #[inline]
    pub fn build_copy(&mut self, value: Value) -> Value {
        // Copy placeholders: locals that aliased them could form chains and, in unreachable code, cycles.
        if self.get_placeholder_local(value).is_some() {
            self.emit_node(Op::Freeze, self.get_type(value), &[value])
        } else {
            value
        }
    }

    pub(super) fn replace_placeholders(&mut self) {
        if !self.scratch.locals.has_forward_operands {
            return;
        }
        for pool_index in 0..self.body.value_pool.len() {
            if let Some(id) = self.get_placeholder_local(self.body.value_pool[pool_index]) {
                self.body.value_pool[pool_index] = self.scratch.locals.entries[id as usize].value;
            }
        }
    }
}
