//! mem2reg: replaces loads, stores and copies of allocas with SSA values, using one SSA variable per partition.

use cranelift_entity::EntityRef;
use llc_ir::cfg::DominatorTree;
use llc_ir::{Align, BinaryOp, BlockId, DebugRecord, DebugRecordKind, Intrinsic, MemoryAccess, Op, Type, Value};
use smallvec::SmallVec;

use crate::editor::Editor;
use crate::effects::{is_mem_transfer, is_memset};
use crate::sroa::{AllocaAddress, AllocaPartition, Sroa, iter_members};
use crate::ssa::{SsaBuilder, Variable};

/// Returns whether any alloca was promoted.
pub fn promote_allocas(editor: &mut Editor, cfg: &DominatorTree, sroa: &Sroa, ssa: &mut SsaBuilder) -> bool {
    if !sroa.has_promoted_allocas() {
        return false;
    }
    ssa.begin_function(editor, cfg);
    for partition in &sroa.partitions {
        ssa.declare_variable(partition.ty);
    }
    for &block in cfg.order.get_reverse_postorder() {
        editor.rewrite_block(block, |editor, inst| {
            if (AllocaRewriter { editor, sroa, ssa, block }).rewrite_instruction(inst).is_none() {
                editor.append_instruction(inst);
            }
        });
    }
    let mut records = Vec::new();
    for param in ssa.resolve_reads(editor, cfg) {
        create_debug_values(editor, sroa, sroa.partitions[param.variable.index()], param.value, |_, record| {
            records.push((param.block, record));
        });
    }
    editor.prepend_instructions(&mut records);
    true
}

/// Creates the debug value records that assign `value` to `partition`, and passes each to `insert_record`.
fn create_debug_values(
    editor: &mut Editor,
    sroa: &Sroa,
    partition: AllocaPartition,
    value: Value,
    mut insert_record: impl FnMut(&mut Editor, Value),
) {
    for &(declaration, declaration_offset) in &sroa.allocas[partition.slot].declarations {
        if let (Op::Debug(record), Some(offset)) =
            (editor[declaration].op, partition.offset.checked_sub(declaration_offset))
        {
            let record = DebugRecord {
                kind: DebugRecordKind::Value,
                fragment: Some((offset, partition.size)),
                ..editor[record]
            };
            let record = editor.create_debug_record(declaration, record, &[value]);
            insert_record(editor, record);
        }
    }
}

struct AllocaRewriter<'a, 'b> {
    editor: &'a mut Editor<'b>,
    sroa: &'a Sroa,
    ssa: &'a mut SsaBuilder,
    block: BlockId,
}

impl AllocaRewriter<'_, '_> {
    /// Returns `None` if `inst` does not refer to a promoted alloca.
    #[inline]
    fn rewrite_instruction(&mut self, inst: Value) -> Option<()> {
        let first_operand = self.editor.get_operands(inst).first().copied()?;
        match self.editor[inst].op {
            Op::Alloca { .. } => {
                let address = self.sroa.get_promoted_address(inst)?;
                if self.block != BlockId::ENTRY {
                    self.reset_to_undef(address);
                }
            }
            Op::Offset(_) | Op::Cast(_) | Op::Intrinsic(Intrinsic::LifetimeEnd) => {
                _ = self.sroa.get_promoted_address(first_operand)?
            }
            Op::Intrinsic(Intrinsic::LifetimeStart) => {
                let address = self.sroa.get_promoted_address(first_operand)?;
                if address.offset == 0 {
                    self.reset_to_undef(address);
                }
            }
            Op::Load(_) => {
                let value =
                    self.rewrite_load(self.sroa.get_promoted_address(first_operand)?, self.editor.get_type(inst));
                self.editor.replace_all_uses(inst, value);
            }
            Op::Store(_) => {
                let address = self.sroa.get_promoted_address(first_operand)?;
                let value = self.editor.resolve_value(self.editor.get_operand(inst, 1));
                self.rewrite_store(address, value);
            }
            Op::Intrinsic(intrinsic) if is_mem_transfer(intrinsic) => self.rewrite_mem_transfer(inst)?,
            Op::Intrinsic(intrinsic) if is_memset(intrinsic) => {
                self.rewrite_memset(self.sroa.get_promoted_address(first_operand)?, inst)?
            }
            Op::Debug(record) if self.editor[record].kind == DebugRecordKind::Declare => {
                _ = self.sroa.get_promoted_address(first_operand)?
            }
            _ => return None,
        }
        Some(())
    }

    /// Writes `undef` to every partition of the alloca at the start of its lifetime, so that no value is loop-carried
    /// from the previous lifetime.
    fn reset_to_undef(&mut self, address: AllocaAddress) {
        for index in self.sroa.allocas[address.slot].partitions.clone() {
            let undef = self.editor.get_undef(self.sroa.partitions[index].ty);
            self.write_partition(index, undef);
        }
    }

    fn read_partition(&mut self, index: usize) -> Value {
        self.ssa.read_variable(self.editor, Variable::new(index), self.block)
    }

    fn write_partition(&mut self, index: usize, value: Value) {
        let partition = self.sroa.partitions[index];
        let value = self.editor.reinterpret_bits(value, partition.ty);
        self.ssa.write_variable(Variable::new(index), self.block, value);
        create_debug_values(self.editor, self.sroa, partition, value, |editor, record| {
            editor.append_instruction(record)
        });
    }

    /// Returns the lane type and lane count of `ty` if it is a vector that spans several partitions at `address`.
    fn match_split_vector(&self, address: AllocaAddress, ty: Type) -> Option<(Type, u32)> {
        let size = self.editor.types.get_store_size(ty) as u32;
        self.editor.types.as_vector(ty).filter(|_| self.sroa.find_overlapping_partitions(address, size).len() > 1)
    }

    fn rewrite_load(&mut self, address: AllocaAddress, ty: Type) -> Value {
        let types = self.editor.types;
        if types.is_aggregate(ty) {
            return iter_members(types, ty).fold(self.editor.get_undef(ty), |aggregate, (index, member, offset)| {
                let member = self.rewrite_load(address.add_offset(offset), member);
                let path = self.editor.add_indices(&[index]);
                self.editor.emit_instruction(Op::InsertValue(path), ty, &[aggregate, member])
            });
        }
        let size = types.get_store_size(ty) as u32;
        if let Some((lane_type, lanes)) = self.match_split_vector(address, ty) {
            return (0..lanes).fold(self.editor.get_undef(ty), |vector, lane| {
                let value = self.rewrite_load(address.add_offset(lane * size / lanes), lane_type);
                let index = self.editor.get_literal(Type::I64, lane.into());
                self.editor.emit_instruction(Op::InsertElement, ty, &[vector, value, index])
            });
        }
        let mut combined = None;
        for index in self.sroa.find_overlapping_partitions(address, size) {
            let (partition, mut value) = (self.sroa.partitions[index], self.read_partition(index));
            if (partition.offset, partition.size) == (address.offset, size) {
                return self.editor.reinterpret_bits(value, ty);
            }
            let combined_type = Type::get_int(8 * size);
            value = self.editor.emit_byte_shift(
                BinaryOp::LShr,
                value,
                partition.size,
                address.offset.saturating_sub(partition.offset),
            );
            value = self.editor.emit_byte_shift(
                BinaryOp::Shl,
                value,
                size,
                partition.offset.saturating_sub(address.offset),
            );
            combined =
                Some(combined.map_or(value, |low| {
                    self.editor.fold_or_emit(Op::Binary(BinaryOp::Or), combined_type, &[low, value])
                }));
        }
        let combined = combined.unwrap_or_else(|| self.editor.get_undef(ty));
        self.editor.reinterpret_bits(combined, ty)
    }

    fn rewrite_store(&mut self, address: AllocaAddress, value: Value) {
        let (types, ty) = (self.editor.types, self.editor.get_type(value));
        if types.is_aggregate(ty) {
            for (index, member, offset) in iter_members(types, ty) {
                let path = self.editor.add_indices(&[index]);
                let member = self.editor.emit_instruction(Op::ExtractValue(path), member, &[value]);
                self.rewrite_store(address.add_offset(offset), member);
            }
            return;
        }
        let size = types.get_store_size(ty) as u32;
        if let Some((lane_type, lanes)) = self.match_split_vector(address, ty) {
            for lane in 0..lanes {
                let index = self.editor.get_literal(Type::I64, lane.into());
                let element = self.editor.fold_or_emit(Op::ExtractElement, lane_type, &[value, index]);
                self.rewrite_store(address.add_offset(lane * size / lanes), element);
            }
            return;
        }
        for index in self.sroa.find_overlapping_partitions(address, size) {
            let partition = self.sroa.partitions[index];
            let part = if partition.size == size {
                value
            } else {
                self.editor.emit_byte_shift(BinaryOp::LShr, value, size, partition.offset - address.offset)
            };
            self.write_partition(index, part);
        }
    }

    fn rewrite_mem_transfer(&mut self, inst: Value) -> Option<()> {
        let [to, from, size] = [0, 1, 2].map(|index| self.editor.get_operand(inst, index));
        let (destination, source) = (self.sroa.get_promoted_address(to), self.sroa.get_promoted_address(from));
        let partitioned_address = destination.or(source)?;
        let partition_indices =
            self.sroa.find_overlapping_partitions(partitioned_address, self.editor.get_scalar_bits(size)? as u32);
        let access = MemoryAccess::new_simple(Align::ONE);
        // All loads precede all stores, because the source and destination ranges may overlap.
        let mut values = SmallVec::<Value, 16>::new();
        for partition in &self.sroa.partitions[partition_indices.clone()] {
            let byte_offset = partition.offset - partitioned_address.offset;
            values.push(match source {
                Some(source) => self.rewrite_load(source.add_offset(byte_offset), partition.ty),
                None => {
                    let pointer = self.emit_pointer_offset(from, byte_offset);
                    self.editor.emit_instruction(Op::Load(access), partition.ty, &[pointer])
                }
            });
        }
        for (index, value) in partition_indices.zip(values) {
            if destination.is_some() {
                self.write_partition(index, value);
            } else {
                let pointer =
                    self.emit_pointer_offset(to, self.sroa.partitions[index].offset - partitioned_address.offset);
                self.editor.emit_instruction(Op::Store(access), Type::VOID, &[pointer, value]);
            }
        }
        Some(())
    }

    fn rewrite_memset(&mut self, address: AllocaAddress, inst: Value) -> Option<()> {
        let [byte, size] = [1, 2].map(|index| self.editor.get_scalar_bits(self.editor.get_operand(inst, index)));
        let byte = byte? as u8;
        for index in self.sroa.find_overlapping_partitions(address, size? as u32) {
            let AllocaPartition { ty, size, .. } = self.sroa.partitions[index];
            let value = if ty.is_scalar() && size <= 16 {
                self.editor.get_literal(ty, u128::from_le_bytes([byte; 16]))
            } else {
                let lane = self.editor.get_literal(Type::I8, byte.into());
                let vector = self.editor.types.get_vector_type(Type::I8, size);
                let splat = self.editor.add_constant(Op::Splat, vector, &[lane]);
                if byte == 0 { self.editor.get_constant(Op::Zero, ty) } else { splat }
            };
            self.write_partition(index, value);
        }
        Some(())
    }

    fn emit_pointer_offset(&mut self, pointer: Value, byte_offset: u32) -> Value {
        let ty = self.editor.get_type(pointer);
        if byte_offset == 0 {
            pointer
        } else {
            self.editor.emit_instruction(Op::Offset(byte_offset.into()), ty, &[pointer])
        }
    }
}
