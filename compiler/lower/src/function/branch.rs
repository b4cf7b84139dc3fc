//! Unconditional branches, conditional branches and returns.

use cranelift_entity::EntityRef;
use llc_backend::clif::{self, BlockArg, InstBuilder, InstructionData, Opcode};
use llc_ir::{Edge, Op, Value};
use smallvec::SmallVec;

use super::{Binding, Translator, profiling};
use crate::legalise::Val;

/// The maximum depth to which `and` and `or` conditions are split into branches.
const MAX_SPLIT_DEPTH: u32 = 3;

pub(super) type Arguments = SmallVec<BlockArg, 8>;

impl Translator<'_> {
    pub(super) fn lower_edge(&mut self, edge: &Edge) -> (clif::Block, Arguments) {
        let mut arguments = Arguments::new();
        for &argument in &self.body[edge.arguments] {
            let value = self.lower_operand(argument);
            arguments.extend(self.legaliser.get_parts(value).into_iter().map(BlockArg::Value));
        }
        (self.get_or_create_block(edge.target), arguments)
    }

    pub(super) fn lower_edge_jump(&mut self, edge: &Edge) {
        let (block, arguments) = self.lower_edge(edge);
        self.legaliser.builder.ins().jump(block, &arguments);
    }

    pub(super) fn lower_jump(&mut self, inst: Value) {
        let block = &self.body[self.block];
        if self.cx.debug && !self.is_optimising() && self.needs_line_table_entry(inst) {
            // Cranelift removes fallthrough jumps and threads jump chains, so this emits an instruction for a
            // breakpoint on this line.
            self.legaliser.builder.emit_nops(4);
        }
        self.lower_edge_jump(&block.edges[0]);
    }

    fn needs_line_table_entry(&self, jump: Value) -> bool {
        let body = self.body;
        let mut insts = body[self.block].insts.iter().filter(|&&inst| !matches!(body[inst].op, Op::Debug(_)));
        body[jump].location.metadata.is_some() && insts.next() == Some(&jump)
    }

    pub(super) fn lower_branch(&mut self, inst: Value) {
        let (body, [condition]) = (self.body, self.lower_operands(inst));
        let [first, second] = [0, 1].map(|index| &body[self.block].edges[index]);
        if !self.is_optimising() {
            let targets = [self.lower_edge(first), self.lower_edge(second)];
            return self.lower_conditional_branch(condition.get_single_part(), targets, first.target < second.target);
        }
        let is_split = self.uses[body.get_operands(inst)[0].index()].count == 1
            && self.match_logical_operands(condition.get_single_part()).is_some();
        // Constant block arguments are materialised in a split edge, so that they do not execute on the other path.
        let mut trampolines = Vec::new();
        let targets = [first, second].map(|edge| {
            let is_rematerialised = |&argument: &Value| !matches!(self.get_binding(argument), Binding::Value(_));
            if edge.arguments.len == 0 || !is_split && !body[edge.arguments].iter().any(is_rematerialised) {
                return self.lower_edge(edge);
            }
            trampolines.push((self.legaliser.builder.create_block(), *edge));
            (trampolines[trampolines.len() - 1].0, Arguments::new())
        });
        let is_first_fallthrough = self.placement.is_preferred_successor(self.block, first.target, second.target);
        if is_split {
            self.lower_short_circuit(
                condition.get_single_part(),
                targets.map(|target| target.0),
                is_first_fallthrough,
                MAX_SPLIT_DEPTH,
            );
        } else {
            self.lower_conditional_branch(condition.get_single_part(), targets, is_first_fallthrough);
        }
        self.lower_trampolines(trampolines);
    }

    fn lower_conditional_branch(
        &mut self,
        condition: clif::Value,
        targets: [(clif::Block, Arguments); 2],
        is_first_fallthrough: bool,
    ) {
        let [first, second] = targets;
        let (condition, [(if_true, is_fallthrough), (if_false, _)]) =
            self.legaliser.strip_negation(condition, [(first, is_first_fallthrough), (second, !is_first_fallthrough)]);
        let branch = self.legaliser.builder.ins().brif(condition, if_true.0, &if_true.1, if_false.0, &if_false.1);
        if is_fallthrough {
            self.falls_through_if_true.push(branch);
        }
    }

    /// If `condition` is the `and` or `or` of two comparisons, returns them and whether it is an `and`.
    fn match_logical_operands(&self, condition: clif::Value) -> Option<([clif::Value; 2], bool)> {
        let (operands, is_and) = match self.legaliser.builder.get_defining_inst(condition)? {
            InstructionData::Binary { opcode: opcode @ (Opcode::Band | Opcode::Bor), args } => {
                (args, opcode == Opcode::Band)
            }
            InstructionData::Ternary { opcode: Opcode::Select, args: [a, b, c] }
                if self.legaliser.builder.get_int_constant(c) == Some(0) =>
            {
                ([a, b], true)
            }
            InstructionData::Ternary { opcode: Opcode::Select, args: [a, b, c] }
                if self.legaliser.builder.get_int_constant(b) == Some(1) =>
            {
                ([a, c], false)
            }
            _ => return None,
        };
        let is_comparison = |operand| {
            let opcode = self.legaliser.builder.get_defining_inst(operand).map(|definition| definition.opcode());
            matches!(opcode, Some(Opcode::Icmp | Opcode::Fcmp | Opcode::Band | Opcode::Bor | Opcode::Select))
        };
        operands.into_iter().all(is_comparison).then_some((operands, is_and))
    }

    /// Emits one branch per comparison, which is cheaper than materialising and combining their results.
    fn lower_short_circuit(
        &mut self,
        condition: clif::Value,
        [if_true, if_false]: [clif::Block; 2],
        is_true_fallthrough: bool,
        remaining_depth: u32,
    ) {
        let Some(([first, second], is_and)) = self.match_logical_operands(condition).filter(|_| remaining_depth > 0)
        else {
            return self.lower_conditional_branch(
                condition,
                [if_true, if_false].map(|block| (block, Arguments::new())),
                is_true_fallthrough,
            );
        };
        let second_test_block = self.legaliser.builder.create_block();
        self.lower_short_circuit(
            first,
            if is_and { [second_test_block, if_false] } else { [if_true, second_test_block] },
            is_and,
            remaining_depth - 1,
        );
        self.legaliser.builder.switch_to_block(second_test_block);
        self.lower_short_circuit(second, [if_true, if_false], is_true_fallthrough, remaining_depth - 1);
    }

    /// Emits each block of `trampolines` as a jump that passes its edge's arguments.
    pub(super) fn lower_trampolines(&mut self, trampolines: Vec<(clif::Block, Edge)>) {
        let is_cold = self.legaliser.builder.is_cold;
        for (block, edge) in trampolines {
            self.legaliser.builder.is_cold =
                is_cold || self.is_optimising() && (edge.unlikely || self.placement.is_cold(edge.target));
            self.legaliser.builder.switch_to_block(block);
            self.lower_edge_jump(&edge);
        }
    }

    /// Emits the code that precedes each return and tail call.
    pub(super) fn lower_exit_sequence(&mut self) {
        self.lower_profiling_hook(profiling::EXIT_HOOK_ATTRIBUTE);
        self.lower_canary_check();
        self.lower_unsafe_frame_exit();
        self.lower_shadow_stack_pop();
    }

    pub(super) fn lower_return(&mut self, inst: Value) {
        self.lower_exit_sequence();
        let result = match self.body.get_operands(inst).first() {
            Some(&result) => self.lower_operand(result),
            None if super::is_void_main(self.global) => self.legaliser.emit_zero(llc_ir::Type::I32),
            None => Val::VOID,
        };
        self.legaliser.emit_return(&self.abi, result);
    }
}
