//! Emits the vector loop. Branches within the original body become masks, and its block parameters become selects.

use llc_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, Shl, UDiv, Xor};
use llc_ir::cfg::EdgeRef;
use llc_ir::{Align, BlockId, CastOp, Intrinsic, MemoryAccess, NodeFlags, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::lane_widths::Division;
use super::legality::{AccessKind, AffineAccess, VectorPlan};
use crate::editor::Editor;
use crate::loops::induction::Inductions;
use crate::loops::{LoopContext, SimpleLoop};

pub struct VectorBody<'a> {
    plan: &'a VectorPlan,
    preheader: BlockId,
    body: BlockId,
    /// The arguments of the entry edge and of the back edge, for each parameter of `body`.
    initial_values: Vec<Value>,
    next_values: Vec<Value>,
    /// For each reduction, the updated accumulator of each part.
    accumulators: Vec<Vec<Value>>,
    /// The vector of each original value in the current part.
    vectors: FxHashMap<Value, Value>,
    /// The lanes in which each conditional block executes in the current part.
    masks: FxHashMap<BlockId, Value>,
    splats: FxHashMap<(Value, Type), Value>,
    invariant_loads: FxHashMap<Value, Value>,
    /// The vector of the first store of an interleaved pair.
    delayed_vector: Option<Value>,
}

impl<'a> VectorBody<'a> {
    pub fn new(editor: &mut Editor, plan: &'a VectorPlan, preheader: BlockId) -> Self {
        let body = editor.create_block(&[Type::I64]);
        let iteration = editor[body].params[0];
        let (initial_values, next_values) = (vec![editor.get_literal(Type::I64, 0)], vec![iteration]);
        let (accumulators, (vectors, masks, splats, invariant_loads, delayed_vector)) =
            (vec![Vec::new(); plan.reductions.len()], Default::default());
        Self {
            plan,
            preheader,
            body,
            initial_values,
            next_values,
            accumulators,
            vectors,
            masks,
            splats,
            invariant_loads,
            delayed_vector,
        }
    }

    /// Emits each part of the body, and returns the number of the first original iteration that it executes.
    pub fn emit_parts(
        &mut self,
        editor: &mut Editor,
        context: &LoopContext,
        simple: &SimpleLoop,
        inductions: &mut Inductions,
    ) -> Value {
        let (plan, iteration) = (self.plan, editor[self.body].params[0]);
        let mut counters = self.create_vector_counters(editor, simple, inductions);
        for part in 0..plan.part_count {
            self.vectors.clear();
            for (param, vector, step, _) in &mut counters {
                self.vectors.insert(*param, *vector);
                *vector = editor.emit_binary(Add, *vector, *step);
            }
            let first_accumulator_index = self.next_values.len();
            for reduction in &plan.reductions {
                let identity = reduction.get_identity(editor);
                let initial_value = self.get_splat(editor, identity, editor.get_type(identity));
                let accumulator = self.add_param(editor, initial_value);
                self.vectors.insert(reduction.param, accumulator);
            }
            for &block in simple.blocks {
                if block != simple.header {
                    self.enter_block(editor, context, simple, block);
                }
                for inst in editor[block].insts.clone() {
                    let Some(width) = plan.widths.get_width(inst) else { continue };
                    editor.set_location_from(inst);
                    let vector = match plan.find_access(inst) {
                        Some(access) if access.kind == AccessKind::Invariant && part > 0 => self.invariant_loads[&inst],
                        Some(access) => {
                            let address = inductions.emit_value_at(editor, access.address, iteration);
                            self.emit_access(editor, access, address, part * plan.lane_count)
                        }
                        None => self.emit_operation(editor, inst, width),
                    };
                    self.vectors.insert(inst, vector);
                }
            }
            for (index, reduction) in plan.reductions.iter().enumerate() {
                let accumulator = self.get_vector(editor, reduction.next, editor.get_type(reduction.next));
                self.next_values[first_accumulator_index + index] = accumulator;
                self.accumulators[index].push(accumulator);
            }
        }
        counters.into_iter().for_each(|(_, vector, _, index)| self.next_values[index] = vector);
        iteration
    }

    /// Terminates the vector preheader and the body. Returns the accumulators of each reduction.
    pub fn finish_loop(
        mut self,
        editor: &mut Editor,
        next_iteration: Value,
        continues: Value,
        exit: BlockId,
    ) -> Vec<Vec<Value>> {
        self.next_values[0] = next_iteration;
        let edges = [editor.create_edge(self.body, &self.next_values), editor.create_edge(exit, &[])];
        editor.finish_with_branch(self.body, continues, edges);
        editor.finish_with_jump(self.preheader, self.body, &self.initial_values);
        self.accumulators
    }

    fn add_param(&mut self, editor: &mut Editor, initial_value: Value) -> Value {
        let ty = editor.get_type(initial_value);
        let param = editor.add_node(Op::Param, ty, &[]);
        editor[self.body].params.push(param);
        self.initial_values.push(initial_value);
        self.next_values.push(param);
        param
    }

    /// For each induction variable that is used as data: it, its vector, the step per part, and the parameter index.
    fn create_vector_counters(
        &mut self,
        editor: &mut Editor,
        simple: &SimpleLoop,
        inductions: &mut Inductions,
    ) -> Vec<(Value, Value, Value, usize)> {
        let mut counters = Vec::new();
        for param in editor[simple.header].params.clone() {
            let Some(stride) = inductions.get_stride(param).filter(|_| self.plan.widths.get_width(param).is_some())
            else {
                continue;
            };
            let (ty, lane_count, start) =
                (editor.get_type(param), i64::from(self.plan.lane_count), inductions.emit_start(editor, param));
            let mut offsets: Vec<Value> =
                (0..=lane_count).map(|lane| editor.get_literal(ty, (lane * stride) as u128)).collect();
            let step = offsets.pop().expect("the range is not empty");
            let (start, step) = (self.get_splat(editor, start, ty), self.get_splat(editor, step, ty));
            let offsets = editor.get_compound_constant(Op::Aggregate, editor.get_type(start), &offsets);
            let initial_value =
                self.emit_in_preheader(editor, Op::Binary(Add), editor.get_type(start), &[start, offsets]);
            counters.push((param, self.add_param(editor, initial_value), step, self.next_values.len() - 1));
        }
        counters
    }

    fn emit_in_preheader(&self, editor: &mut Editor, op: Op, ty: Type, operands: &[Value]) -> Value {
        let inst = editor.create_instruction(op, ty, operands);
        editor[self.preheader].insts.push(inst);
        inst
    }

    fn get_vector_type(&self, editor: &Editor, lane_type: Type) -> Type {
        editor.types.get_vector_type(lane_type, self.plan.lane_count)
    }

    /// Returns a vector of the invariant `value`, truncated to `lane_type`.
    fn get_splat(&mut self, editor: &mut Editor, value: Value, lane_type: Type) -> Value {
        let ty = self.get_vector_type(editor, lane_type);
        if let Some(bits) = editor.get_scalar_bits(value) {
            let lane = editor.get_literal(lane_type, bits);
            return editor.get_compound_constant(Op::Splat, ty, &[lane]);
        }
        if let Some(&splat) = self.splats.get(&(value, lane_type)) {
            return splat;
        }
        let is_narrowed = editor.get_type(value) != lane_type;
        let lane = if is_narrowed {
            self.emit_in_preheader(editor, Op::Cast(CastOp::Trunc), lane_type, &[value])
        } else {
            value
        };
        let first_index = editor.get_emitted_instructions().len();
        let splat = editor.emit_splat(lane, ty);
        editor.move_emitted_instructions(first_index, self.preheader);
        self.splats.insert((value, lane_type), splat);
        splat
    }

    /// Returns the vector of `value` with lanes of `lane_type`. Only the demanded bits of each lane are valid.
    fn get_vector(&mut self, editor: &mut Editor, value: Value, lane_type: Type) -> Value {
        match self.vectors.get(&value) {
            Some(&vector) => {
                self.resize_lanes(editor, vector, lane_type, self.plan.widths.get_extension(editor, value))
            }
            None => self.get_splat(editor, value, lane_type),
        }
    }

    fn resize_lanes(&mut self, editor: &mut Editor, vector: Value, lane_type: Type, extension: CastOp) -> Value {
        let get_width = |vector: Value| editor.types.get_lane_type(editor.get_type(vector)).get_int_width();
        let (width, new_width) = (get_width(vector), lane_type.get_int_width());
        let cast = match width.cmp(&new_width) {
            std::cmp::Ordering::Less => extension,
            std::cmp::Ordering::Equal => return vector,
            std::cmp::Ordering::Greater => CastOp::Trunc,
        };
        // Extending a truncated value within its original lanes needs no packing or unpacking.
        if let (Op::Cast(CastOp::Trunc), Some(width @ 8..), Some(new_width)) = (editor[vector].op, width, new_width)
            && width < new_width
            && get_width(editor.get_operand(vector, 0)) >= Some(new_width)
        {
            let source = self.resize_lanes(editor, editor.get_operand(vector, 0), lane_type, extension);
            if extension == CastOp::ZExt {
                return self.emit_with_literal(editor, And, source, (1 << width) - 1);
            }
            let shifted = self.emit_with_literal(editor, Shl, source, (new_width - width).into());
            return self.emit_with_literal(editor, AShr, shifted, (new_width - width).into());
        }
        editor.emit_instruction(Op::Cast(cast), self.get_vector_type(editor, lane_type), &[vector])
    }

    fn emit_with_literal(&mut self, editor: &mut Editor, op: BinaryOp, vector: Value, bits: u128) -> Value {
        let lane_type = editor.types.get_lane_type(editor.get_type(vector));
        let literal = editor.get_literal(lane_type, bits);
        let splat = self.get_splat(editor, literal, lane_type);
        editor.emit_binary(op, vector, splat)
    }

    fn emit_division(&mut self, editor: &mut Editor, inst: Value, width: u32) -> Value {
        let original = editor.get_operand(inst, 0);
        let dividend = self.get_vector(editor, original, Type::get_int(width));
        match self.plan.widths.match_division(editor, inst).expect("the cost model accepted the division") {
            Division::Shift(amount) if self.plan.widths.ranges.get_range(editor, original).min >= 0 => {
                self.emit_with_literal(editor, LShr, dividend, amount.into())
            }
            Division::Shift(amount) => {
                let sign = self.emit_with_literal(editor, AShr, dividend, (width - 1).into());
                let bias = self.emit_with_literal(editor, LShr, sign, (width - amount).into());
                let biased = editor.emit_binary(Add, dividend, bias);
                self.emit_with_literal(editor, AShr, biased, amount.into())
            }
            Division::Reciprocal(multiplier, shift) => {
                let product = self.emit_with_literal(editor, Mul, dividend, multiplier);
                self.emit_with_literal(editor, LShr, product, shift.into())
            }
        }
    }

    fn enter_block(&mut self, editor: &mut Editor, context: &LoopContext, simple: &SimpleLoop, block: BlockId) {
        let incoming = context.cfg.predecessors.get_edges(block);
        let all_lanes = editor.get_bool(true);
        let all_lanes = self.get_splat(editor, all_lanes, Type::I1);
        let edge_masks: Vec<Value> =
            incoming.iter().map(|&edge| self.emit_edge_mask(editor, context, simple, edge, all_lanes)).collect();
        if !context.cfg.dominates(block, simple.back_edge.from) {
            let mask = edge_masks[1..].iter().fold(edge_masks[0], |mask, &other| editor.emit_binary(Or, mask, other));
            self.masks.insert(block, mask);
        }
        for (index, param) in editor[block].params.clone().into_iter().enumerate() {
            if self.plan.widths.get_width(param).is_none() {
                continue;
            }
            let (lane_type, mut merged) = (editor.get_type(param), None);
            for (&edge, &mask) in incoming.iter().zip(&edge_masks) {
                let vector = self.get_vector(editor, editor.get_edge_arguments(edge)[index], lane_type);
                let operands = merged.map(|other| match (editor[mask].op, editor.get_operands(mask)) {
                    (Op::Binary(Xor), &[inverse, right]) if right == all_lanes => [inverse, other, vector],
                    _ => [mask, vector, other],
                });
                let emit_select =
                    |operands: [Value; 3]| editor.emit_instruction(Op::Select, editor.get_type(vector), &operands);
                merged = Some(operands.map_or(vector, emit_select));
            }
            self.vectors.extend(merged.map(|merged| (param, merged)));
        }
    }

    /// No lane of the vector loop takes an exit, so the other edge of an exiting block is unconditional.
    fn emit_edge_mask(
        &mut self,
        editor: &mut Editor,
        context: &LoopContext,
        simple: &SimpleLoop,
        edge: EdgeRef,
        all_lanes: Value,
    ) -> Value {
        let block_mask = self.masks.get(&edge.from).copied();
        if editor[edge.from].edges.iter().filter(|edge| context.loops.contains_block(simple.id, edge.target)).count()
            == 1
        {
            return block_mask.unwrap_or(all_lanes);
        }
        let condition = self.get_vector(editor, editor.get_operand(editor[edge.from].get_terminator(), 0), Type::I1);
        let condition = if edge.index == 0 { condition } else { editor.emit_binary(Xor, condition, all_lanes) };
        block_mask.map_or(condition, |mask| editor.emit_binary(And, mask, condition))
    }

    fn emit_operation(&mut self, editor: &mut Editor, inst: Value, width: u32) -> Value {
        let (op, ty) = (editor[inst].op, editor.get_type(inst));
        let narrow = |ty: Type| if ty.is_int() && ty != Type::I1 { Type::get_int(width) } else { ty };
        let originals = editor.get_operands(inst).to_vec();
        if let Op::Cast(cast @ (CastOp::Trunc | CastOp::ZExt | CastOp::SExt)) = op {
            let source_type = editor.get_type(originals[0]);
            let source_type =
                if source_type.get_int_width() > Some(width) && ty != Type::I1 { narrow(ty) } else { source_type };
            let source = self.get_vector(editor, originals[0], source_type);
            return self.resize_lanes(editor, source, narrow(ty), cast);
        }
        if matches!(op, Op::Binary(SDiv | UDiv)) {
            return self.emit_division(editor, inst, width);
        }
        if op == Op::Intrinsic(Intrinsic::Abs) {
            let (source, is_minimum_poison) =
                (self.get_vector(editor, originals[0], narrow(ty)), editor.get_bool(false));
            return editor.emit_instruction(op, editor.get_type(source), &[source, is_minimum_poison]);
        }
        let get_operand = |original: Value| {
            let ty = editor.get_type(original);
            self.get_vector(editor, original, if matches!(op, Op::Cast(_)) { ty } else { narrow(ty) })
        };
        let operands: Vec<Value> = originals.into_iter().map(get_operand).collect();
        let vector = editor.emit_instruction(op, self.get_vector_type(editor, narrow(ty)), &operands);
        // Narrowing and reassociation invalidate the integer flags.
        editor[vector].flags =
            editor[inst].flags & (NodeFlags::NO_NANS | NodeFlags::NO_SIGNED_ZEROS | NodeFlags::REASSOCIATE);
        vector
    }

    /// `base` is the address of `access` in the first lane of the first part. Returns the vector of a load.
    fn emit_access(&mut self, editor: &mut Editor, access: AffineAccess, base: Value, first_lane: u32) -> Value {
        let (lane_type, lane_count) = (editor.get_accessed_type(access.inst), self.plan.lane_count);
        let (ty, memory) = (self.get_vector_type(editor, lane_type), MemoryAccess::new_simple(Align::ONE));
        let emit_address = |editor: &mut Editor, lane: u32| {
            editor.fold_or_emit(Op::Offset(access.stride * i64::from(first_lane + lane)), Type::PTR, &[base])
        };
        let stored = access.is_store.then(|| self.get_vector(editor, editor.get_operand(access.inst, 1), lane_type));
        if access.kind == AccessKind::Invariant {
            let lane = self.emit_in_preheader(editor, Op::Load(memory), lane_type, &[base]);
            let splat = self.get_splat(editor, lane, lane_type);
            self.invariant_loads.insert(access.inst, splat);
            return splat;
        }
        if access.kind == AccessKind::Truncated {
            let word_type = self.get_vector_type(editor, Type::get_int(8 * access.stride as u32));
            let address = emit_address(editor, 0);
            let words = editor.emit_instruction(Op::Load(memory), word_type, &[address]);
            return editor.emit_instruction(Op::Cast(CastOp::Trunc), ty, &[words]);
        }
        if let (AccessKind::FirstInterleaved, Some(vector)) = (access.kind, stored) {
            return *self.delayed_vector.insert(vector);
        }
        if let (AccessKind::SecondInterleaved { offset }, Some(vector), Some(other)) =
            (access.kind, stored, self.delayed_vector)
        {
            let sources = if offset < 0 { [other, vector] } else { [vector, other] };
            let mask: Vec<u32> = (0..lane_count).flat_map(|lane| [lane, lane_count + lane]).collect();
            let (mask, pair_type) =
                (editor.add_indices(&mask), editor.types.get_vector_type(lane_type, 2 * lane_count));
            let pairs = editor.emit_instruction(Op::Shuffle(mask), pair_type, &sources);
            let offset = access.stride * i64::from(first_lane) + offset.min(0);
            let address = editor.fold_or_emit(Op::Offset(offset), Type::PTR, &[base]);
            return editor.emit_instruction(Op::Store(memory), Type::VOID, &[address, pairs]);
        }
        if access.kind == AccessKind::Deinterleaved {
            // The second load ends with the last lane, so nothing beyond the scalar loads is read.
            let addresses = [0, access.size * i64::from(lane_count - 1)].map(|offset| {
                editor.fold_or_emit(Op::Offset(access.stride * i64::from(first_lane) + offset), Type::PTR, &[base])
            });
            let halves = addresses.map(|address| editor.emit_instruction(Op::Load(memory), ty, &[address]));
            let mask: Vec<u32> = (0..lane_count).map(|lane| 2 * lane + u32::from(2 * lane >= lane_count)).collect();
            let mask = editor.add_indices(&mask);
            return editor.emit_instruction(Op::Shuffle(mask), ty, &halves);
        }
        if access.kind == AccessKind::Consecutive {
            let address = emit_address(editor, if access.stride < 0 { lane_count - 1 } else { 0 });
            let vector = stored.unwrap_or_else(|| editor.emit_instruction(Op::Load(memory), ty, &[address]));
            let reversed = (access.stride < 0).then(|| editor.add_indices(&(0..lane_count).rev().collect::<Vec<_>>()));
            let vector =
                reversed.map_or(vector, |mask| editor.emit_instruction(Op::Shuffle(mask), ty, &[vector, vector]));
            return if access.is_store {
                editor.emit_instruction(Op::Store(memory), Type::VOID, &[address, vector])
            } else {
                vector
            };
        }
        (0..lane_count).fold(stored.unwrap_or_else(|| editor.get_undef(ty)), |vector, lane| {
            let (address, index) = (emit_address(editor, lane), editor.get_literal(Type::I64, lane.into()));
            if access.is_store {
                let value = editor.emit_instruction(Op::ExtractElement, lane_type, &[vector, index]);
                editor.emit_instruction(Op::Store(memory), Type::VOID, &[address, value]);
                return vector;
            }
            let value = editor.emit_instruction(Op::Load(memory), lane_type, &[address]);
            editor.emit_instruction(Op::InsertElement, ty, &[vector, value, index])
        })
    }
}
