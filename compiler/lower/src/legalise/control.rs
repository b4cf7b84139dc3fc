//! Selects, conditionals and loops within the expansion of one instruction.

use llc_backend::clif::condcodes::IntCC;
use llc_backend::clif::{self, InstBuilder, InstructionData, Opcode, types};
use llc_backend::repr::{Parts, Representation};
use llc_ir::Type;

use super::{Legaliser, Val};

/// Cranelift stores block parameter indices in 16 bits, and checks for overflow only in debug builds.
const MAX_BLOCK_PARAM_COUNT: usize = u16::MAX as usize;

impl Legaliser<'_> {
    pub fn add_block_param(&mut self, block: clif::Block, ty: Type) -> Val {
        self.build_parts(ty, |this, part| {
            if this.builder.func.dfg.num_block_params(block) < MAX_BLOCK_PARAM_COUNT {
                return this.builder.func.dfg.append_block_param(block, part);
            }
            this.builder.report_unsupported("a block has more than 65,535 parameters after legalisation");
            this.builder.func.dfg.block_params(block)[0]
        })
    }

    /// Strips an `i1` negation from `condition` and swaps the alternatives, so that Cranelift can fuse the comparison
    /// with its user.
    pub fn strip_negation<T>(&self, condition: clif::Value, [if_true, if_false]: [T; 2]) -> (clif::Value, [T; 2]) {
        match self.builder.get_defining_inst(condition) {
            Some(InstructionData::Binary { opcode: Opcode::Bxor, args: [inner, one] })
                if self.builder.get_int_constant(one) == Some(1) =>
            {
                (inner, [if_false, if_true])
            }
            _ => (condition, [if_true, if_false]),
        }
    }

    pub fn emit_select(&mut self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let ty = if_true.ty;
        if condition.ty == Type::I1 {
            let (condition, arms) = self.strip_negation(condition.get_single_part(), [if_true, if_false]);
            return self.map_parts(ty, arms, |this, [a, b]| this.builder.ins().select(condition, a, b));
        }
        let Representation::Simd { chunk, .. } = self.get_shape(ty) else {
            return self.map_lanes(ty, [condition, if_true, if_false], |this, [c, a, b]| this.emit_select(c, a, b));
        };
        let mask = self.resize_mask(condition, chunk);
        self.map_parts(ty, [mask, if_true, if_false], |this, [mask, a, b]| {
            let mask = this.builder.emit_bitcast(chunk, mask);
            this.builder.ins().bitselect(mask, a, b)
        })
    }

    /// Emits `then` in a block guarded by `condition`. Returns a value that merges its result with `otherwise`.
    pub fn emit_if_then(&mut self, condition: Val, otherwise: Val, then: impl FnOnce(&mut Self) -> Val) -> Val {
        let (taken, join) = (self.builder.create_block(), self.builder.create_block());
        let bypass_arguments = llc_backend::to_block_arguments(&self.get_parts(otherwise));
        self.builder.ins().brif(condition.get_single_part(), taken, &[], join, &bypass_arguments);
        self.builder.switch_to_block(taken);
        let result = then(self);
        let parts = self.get_parts(result);
        self.builder.emit_jump(join, &parts);
        self.builder.switch_to_block(join);
        self.add_block_param(join, otherwise.ty)
    }

    /// Emits a do-while loop whose body `step` returns the loop condition and the next state. Returns the final state.
    pub fn emit_do_while<const N: usize>(
        &mut self,
        initial_state: [Val; N],
        step: impl FnOnce(&mut Self, [Val; N]) -> (clif::Value, [Val; N]),
    ) -> [Val; N] {
        let (header, exit) = (self.builder.create_block(), self.builder.create_block());
        let flatten_state =
            |this: &Self, state: [Val; N]| state.into_iter().flat_map(|value| this.get_parts(value)).collect::<Parts>();
        let arguments = flatten_state(self, initial_state);
        self.builder.emit_jump(header, &arguments);
        self.builder.switch_to_block(header);
        let state = initial_state.map(|value| self.add_block_param(header, value.ty));
        let (should_continue, next) = step(self, state);
        let arguments = llc_backend::to_block_arguments(&flatten_state(self, next));
        self.builder.ins().brif(should_continue, header, &arguments, exit, &[]);
        self.builder.switch_to_block(exit);
        next
    }

    /// Emits a loop that executes `step` `trip_count` times. `trip_count` must be at least 1.
    pub fn emit_counted_loop(
        &mut self,
        trip_count: u32,
        [a, b]: [Val; 2],
        step: impl FnOnce(&mut Self, [Val; 2]) -> [Val; 2],
    ) -> [Val; 2] {
        let trip_count = self.emit_typed_int(Type::I32, trip_count.into());
        let [a, b, _] = self.emit_do_while([a, b, trip_count], |this, [a, b, remaining]| {
            let ([a, b], remaining) =
                (step(this, [a, b]), this.builder.ins().iadd_imm_s(remaining.get_single_part(), -1));
            (remaining, [a, b, Val::from_part(Type::I32, remaining)])
        });
        [a, b]
    }

    /// Emits a loop that executes `body` for each multiple of `stride` below the `i64` value `end`.
    pub fn emit_offset_loop(&mut self, end: clif::Value, stride: u64, body: impl FnOnce(&mut Self, clif::Value)) {
        let is_non_empty = Val::from_part(Type::I1, self.builder.ins().icmp_imm_u(IntCC::NotEqual, end, 0));
        self.emit_if_then(is_non_empty, Val::VOID, |this| {
            let zero = Val::from_part(Type::I64, this.builder.emit_int_constant(types::I64, 0));
            this.emit_do_while([zero], |this, [offset]| {
                body(this, offset.get_single_part());
                let next = this.builder.ins().iadd_imm_u(offset.get_single_part(), stride as i64);
                (this.builder.ins().icmp(IntCC::UnsignedLessThan, next, end), [Val::from_part(Type::I64, next)])
            });
            Val::VOID
        });
    }
}
