//! Terminators, phis and landing pads.
//!
//! Branch targets are labels, which a reader may number in any order; `finish_function` resolves them to blocks.

use llc_ir::metadata::{Node, Operand};
use llc_ir::{BlockId, Compound, Diagnostic, Edge, NodeFlags, Op, Position, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::{Builder, LocalId};

/// An edge is unlikely if the maximum weight of its terminator exceeds its own weight times this ratio.
const UNLIKELY_RATIO: u64 = 50;

pub(super) struct Phi {
    pub block: BlockId,
    pub value: Value,
    /// Index among the block's parameters.
    pub index: u32,
    pub first_incoming: u32,
}

#[derive(Clone, Copy)]
pub(super) struct PhiIncoming {
    pub value: Value,
    pub local: Option<LocalId>,
    pub from: BlockId,
    pub position: Position,
}

impl Builder<'_> {
    pub(super) fn emit_terminator(&mut self, op: Op, operands: &[Value], targets: &[BlockId]) {
        self.emit_node(op, Type::VOID, operands);
        self.finish_block(targets);
    }

    pub(super) fn finish_block(&mut self, targets: &[BlockId]) {
        self.body[self.block].edges.extend(targets.iter().map(|&target| Edge::from_target(target)));
        self.is_terminated = true;
    }

    pub fn build_return(&mut self, value: Option<Value>) -> Result<()> {
        let (expected, found) = (self.get_function().result.ty, value.map_or(Type::VOID, |value| self.get_type(value)));
        if found != expected {
            let (expected, found) = (self.types.display_type(expected), self.types.display_type(found));
            let function_position = self.context.module.globals[self.get_owner()].position;
            return Err(self
                .create_error(format!("this returns `{found}`, but the function's result is `{expected}`"))
                .with_label(function_position, format!("declared here to return `{expected}`")));
        }
        self.emit_terminator(Op::Return, value.as_slice(), &[]);
        Ok(())
    }

    pub fn build_jump(&mut self, target: BlockId) {
        self.emit_terminator(Op::Jump, &[], &[target]);
    }

    pub fn build_branch(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) -> Result<()> {
        if self.get_type(condition) != Type::I1 {
            return Err(self.create_condition_type_error(condition, Type::I1));
        }
        self.emit_terminator(Op::Branch, &[condition], &[if_true, if_false]);
        Ok(())
    }

    /// `operands` holds the condition followed by the case values; `targets` holds the default followed by one block
    /// per case.
    pub fn build_switch(&mut self, operands: &[Value], targets: &[BlockId]) -> Result<()> {
        let ty = self.get_type(operands[0]);
        self.require_kind(ty.is_int(), "the value of a `switch`", "an integer", ty)?;
        let mut case_positions = FxHashMap::with_capacity_and_hasher(operands.len(), Default::default());
        for &case in &operands[1..] {
            self.require_type(case, "each case", ty)?;
            let position = self.body[case].position;
            let key: (u64, &[u8]) = match self.body[case].op {
                Op::Scalar(bits) => (bits, &[]),
                Op::Zero => (0, &[]),
                Op::Bytes(byte_range) => (0, &self.body[byte_range]),
                _ => return Err(Diagnostic::new_invalid(position, "a case must be an integer constant")),
            };
            if let Some(first) = case_positions.insert(key, position) {
                return Err(Diagnostic::new_invalid(position, "duplicate case in a `switch`")
                    .with_label(first, "previous case is here"));
            }
        }
        self.emit_terminator(Op::Switch, operands, targets);
        Ok(())
    }

    pub fn build_indirect_branch(&mut self, address: Value, targets: &[BlockId]) -> Result<()> {
        self.require_address(address)?;
        let mut operands = vec![address];
        operands.extend(targets.iter().map(|target| self.build_block_address(self.get_owner(), target.as_u32())));
        self.emit_terminator(Op::IndirectBranch, &operands, targets);
        Ok(())
    }

    pub fn build_resume(&mut self, exception: Value) -> Result<()> {
        self.require_condition(self.body.personality.is_some(), "`resume` requires a function with a `personality`")?;
        self.emit_terminator(Op::Resume, &[exception], &[]);
        Ok(())
    }

    #[cold]
    pub fn create_windows_eh_error(&self) -> Box<Diagnostic> {
        self.create_unsupported_error("Windows exception handling")
    }

    pub fn build_unreachable(&mut self) {
        self.emit_terminator(Op::Unreachable, &[], &[]);
    }

    /// Returns the current block if it ends in a branch or switch with multiple edges, to which `!prof` weights can
    /// apply.
    pub fn get_conditional_block(&self) -> Option<BlockId> {
        let block = &self.body[self.block];
        (block.edges.len() > 1 && matches!(self.body[block.get_terminator()].op, Op::Branch | Op::Switch))
            .then_some(self.block)
    }

    pub fn apply_branch_weights(&mut self, block: BlockId, profile: &Node) {
        let edges = &mut self.body[block].edges;
        let weights = || profile.elements.iter().filter_map(Operand::as_int).map(|weight| u64::from(weight as u32));
        let is_branch_weights = profile.elements.first().and_then(Operand::as_string) == Some(b"branch_weights");
        if is_branch_weights && weights().count() == edges.len() {
            let max_weight = weights().max().unwrap_or(0);
            edges
                .iter_mut()
                .zip(weights())
                .for_each(|(edge, weight)| edge.unlikely = weight * UNLIKELY_RATIO < max_weight);
            self.body.max_branch_count = self.body.max_branch_count.max(weights().sum());
        }
    }

    /// Starts a phi. The caller then adds its incoming values.
    pub fn build_phi(&mut self, ty: Type) -> Result<Value> {
        self.instruction_count -= 1;
        self.require_condition(
            self.instruction_count == 0,
            "a `phi` must come before the other instructions of its block",
        )?;
        self.require_condition(self.block != BlockId::ENTRY, "the entry block cannot have a `phi`")?;
        self.get_type_rules().require_sized_type(ty)?;
        let (block, first_incoming) = (self.block, self.scratch.incoming.len() as u32);
        let index = self.body[block].params.len() as u32;
        let value = self.add_parameter(ty);
        self.scratch.phis.push(Phi { block, value, index, first_incoming });
        self.current_phi = Some(value);
        Ok(value)
    }

    pub fn add_incoming_constant(&mut self, value: Value, from: BlockId, position: Position) {
        self.scratch.incoming.push(PhiIncoming { value, local: None, from, position });
    }

    pub fn add_incoming_local(&mut self, id: LocalId, ty: Type, from: BlockId, position: Position) -> Result<()> {
        let value = self.get_or_declare_local(id, ty, position)?.value;
        self.scratch.incoming.push(PhiIncoming { value, local: Some(id), from, position });
        Ok(())
    }

    /// Each element of `clauses` is `(is_filter, value)`.
    pub fn build_landing_pad(&mut self, ty: Type, cleanup: bool, clauses: &[(bool, Value)]) -> Result<Value> {
        self.require_condition(
            self.instruction_count == 1,
            "a `landingpad` must come first in its block, after any `phi`",
        )?;
        self.require_condition(
            self.body.personality.is_some(),
            "a `landingpad` requires a function with a `personality`",
        )?;
        self.require_condition(cleanup || !clauses.is_empty(), "a `landingpad` requires `cleanup` or a clause")?;
        if ty != Type::TOKEN {
            self.get_type_rules().require_sized_type(ty)?;
        }
        for &(is_filter, clause) in clauses {
            let found = self.get_type(clause);
            self.require_condition(self.body[clause].is_constant(), "a clause must be a constant")?;
            if is_filter {
                let is_array = matches!(self.types.get_compound(found), Some(Compound::Array { .. }));
                self.require_kind(is_array, "a `filter` clause", "an array", found)?;
            } else {
                self.require_kind(found.is_pointer(), "a `catch` clause", "a pointer", found)?;
            }
        }
        let operands: smallvec::SmallVec<Value, 4> = clauses.iter().map(|clause| clause.1).collect();
        // Discard any debug records before the `landingpad`; they have no effect there.
        self.body[self.block].insts.clear();
        (self.first_inst, self.has_landing_pads) = (0, true);
        Ok(self.emit_with_flags(Op::LandingPad { cleanup }, ty, &operands, NodeFlags::empty()))
    }
}
