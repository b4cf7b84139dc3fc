//! Forwards stored, loaded and copied values to later loads and copies.

use cranelift_entity::EntityRef;
use llc_ir::{Align, BinaryOp, BlockId, Intrinsic, MemoryAccess, Op, Type, Value};
use smallvec::SmallVec;

use super::memory_dependence::{Dependence, MemoryState};
use super::{Cursor, Gvn};
use crate::alias_analysis::{Clobber, MemoryLocation, MemoryObject, PointerBase};
use crate::editor::Editor;

/// The maximum number of incoming edges of a block for which available values are merged into a new parameter.
const MAX_MERGED_EDGES: usize = 4;
const MAX_SELECT_DEPTH: u32 = 3;

impl Gvn {
    /// Returns a value that replaces the simple load `load`. If there is none, records `load` as available.
    pub(super) fn forward_load(&mut self, editor: &mut Editor, cursor: &mut Cursor, load: Value) -> Option<Value> {
        let location = cursor.aliases.get_location(editor, load)?;
        let value = match self.memory.find_dependence(editor, cursor.aliases, cursor.memory, &location) {
            Some(dependence) => self.forward_dependence(editor, cursor, load, dependence),
            None => (self.select_available_values(editor, cursor, load, location, MAX_SELECT_DEPTH))
                .or_else(|| self.merge_available_values(editor, cursor, load, location)),
        };
        if value.is_none() {
            cursor.memory = self.memory.record_read(cursor.memory, location, load);
        }
        value
    }

    fn forward_dependence(
        &mut self,
        editor: &mut Editor,
        cursor: &Cursor,
        load: Value,
        dependence: Dependence,
    ) -> Option<Value> {
        let (ty, Dependence { inst, offset, .. }) = (editor.get_type(load), dependence);
        let Some(write) = editor.match_memory_intrinsic(inst) else {
            let value = get_accessed_value(editor, inst);
            let source_type = editor.get_type(value);
            if source_type == ty {
                return Some(value);
            }
            let size = editor.types.get_store_size(source_type) as u32;
            return (is_register_type(ty) && is_register_type(source_type)).then(|| {
                let shifted = if offset == 0 {
                    value
                } else {
                    editor.emit_byte_shift(BinaryOp::LShr, value, size, offset as u32)
                };
                editor.reinterpret_bits(shifted, ty)
            });
        };
        if !is_register_type(ty) {
            return None;
        }
        if write.source.is_none() {
            let byte = editor.get_scalar_bits(editor.get_operand(inst, 1))? as u8;
            return Some(editor.get_literal(ty, u128::from_le_bytes([byte; 16])));
        }
        // Loading from the source of a copy may leave a temporary unread, and avoids a store-forwarding stall.
        let address = self.find_copy_source(editor, cursor, dependence, editor.types.get_store_size(ty))?;
        Some(editor.fold_or_emit(Op::Load(MemoryAccess::new_simple(Align::ONE)), ty, &[address]))
    }

    /// If `dependence` copies to an alloca, and its source still holds the `size` queried bytes, returns their address.
    fn find_copy_source(
        &self,
        editor: &mut Editor,
        cursor: &Cursor,
        dependence: Dependence,
        size: u64,
    ) -> Option<Value> {
        let copy = editor.match_memory_intrinsic(dependence.inst)?;
        let source = copy.source.filter(|&source| editor.get_type(source) == Type::PTR)?;
        let mut location = MemoryLocation::new(editor, source, size);
        location.offset = location.offset.wrapping_add(dependence.offset as i64);
        let is_forwardable = matches!(editor.find_underlying_object(copy.destination), MemoryObject::Alloca(_))
            && self.memory.is_unmodified(editor, cursor.aliases, [dependence.state, cursor.memory], &location);
        is_forwardable.then(|| editor.fold_or_emit(Op::Offset(dependence.offset as i64), Type::PTR, &[source]))
    }

    /// If `location` is based on a `select` and its value is available for both arms, as after `std::min`, returns a
    /// `select` of those values.
    fn select_available_values(
        &self,
        editor: &mut Editor,
        cursor: &Cursor,
        load: Value,
        location: MemoryLocation,
        depth: u32,
    ) -> Option<Value> {
        let (PointerBase::Value(base), ty) = (location.base, editor.get_type(load)) else { return None };
        let (Op::Select, &[condition, first, second]) = (editor[base].op, editor.get_operands(base)) else {
            return None;
        };
        let depth = depth.checked_sub(1).filter(|_| ty.is_scalar())?;
        let mut find_value = |pointer: Value| {
            let location = location.with_base(editor, pointer);
            match self.find_available_access(editor, cursor, cursor.memory, &location, ty) {
                Some(access) => Some(get_accessed_value(editor, access)),
                None => self.select_available_values(editor, cursor, load, location, depth),
            }
        };
        let operands = [condition, find_value(first)?, find_value(second)?];
        Some(editor.fold_or_emit(Op::Select, ty, &operands))
    }

    /// Returns the load or store of type `ty` that determines the contents of `location` in `state`.
    fn find_available_access(
        &self,
        editor: &Editor,
        cursor: &Cursor,
        state: MemoryState,
        location: &MemoryLocation,
        ty: Type,
    ) -> Option<Value> {
        let inst = self.memory.find_dependence(editor, cursor.aliases, state, location)?.inst;
        (editor.match_memory_intrinsic(inst).is_none() && editor.get_accessed_type(inst) == ty).then_some(inst)
    }

    /// If the loaded value is available on every incoming edge of the block, returns a new parameter for it.
    fn merge_available_values(
        &mut self,
        editor: &mut Editor,
        cursor: &Cursor,
        load: Value,
        location: MemoryLocation,
    ) -> Option<Value> {
        let (block, ty) = (cursor.block, editor.get_type(load));
        let (entry_state, incoming) = (cursor.join_state?, cursor.cfg.predecessors.get_edges(block));
        if incoming.len() > MAX_MERGED_EDGES || !ty.is_scalar() {
            return None;
        }
        let mut arguments = SmallVec::<(BlockId, usize, Value), MAX_MERGED_EDGES>::new();
        for edges in incoming.chunk_by(|a, b| a.from == b.from) {
            let from = edges[0].from;
            let Some(state) = self.blocks[from.index()].memory else { continue };
            // Folding the terminator may have renumbered the edges.
            for (index, &edge) in editor[from].edges.iter().enumerate().filter(|(_, edge)| edge.target == block) {
                let mut translated = location;
                if let PointerBase::Value(base) = location.base
                    && editor.translate_phi(edge, base) != base
                {
                    translated = location.with_base(editor, editor.translate_phi(edge, base));
                }
                let inst = self.find_available_access(editor, cursor, state, &translated, ty)?;
                arguments.push((from, index, inst));
            }
        }
        if !self.memory.is_unmodified(editor, cursor.aliases, [entry_state, cursor.memory], &location) {
            return None;
        }
        for (from, index, inst) in arguments {
            let value = get_accessed_value(editor, inst);
            editor.append_edge_arguments(from, index, &[value]);
        }
        let param = editor.add_node(Op::Param, ty, &[]);
        editor[block].params.push(param);
        self.values[param].block = block.into();
        Some(param)
    }

    /// Records the memory that `inst` may write. Returns `false` if `inst` can be removed.
    pub(super) fn process_write(&mut self, editor: &mut Editor, cursor: &mut Cursor, inst: Value) -> bool {
        let Some(clobber) = cursor.aliases.get_clobber(editor, inst) else { return true };
        let is_store = matches!((editor[inst].op, clobber), (Op::Store(_), Clobber::Location(_)));
        let intrinsic = editor.match_memory_intrinsic(inst);
        if is_store && editor.is_undef(editor.get_operand(inst, 1))
            || intrinsic.is_some_and(|write| write.size == 0 || write.source == Some(write.destination))
        {
            return false;
        }
        if let Some(copy) = intrinsic
            && let Some(source) = copy.source
            && editor[inst].op == Op::Intrinsic(Intrinsic::MemCpy)
        {
            self.forward_copy(editor, cursor, inst, MemoryLocation::new(editor, source, copy.size));
        }
        cursor.memory =
            self.memory.record_write(cursor.memory, clobber, (is_store || intrinsic.is_some()).then_some(inst));
        true
    }

    /// Makes the `memcpy` `inst`, which reads `source`, bypass a temporary that another copy initialised.
    fn forward_copy(&mut self, editor: &mut Editor, cursor: &Cursor, inst: Value, source: MemoryLocation) {
        let Some(dependence) = self.memory.find_dependence(editor, cursor.aliases, cursor.memory, &source) else {
            return;
        };
        let Some(address) = self.find_copy_source(editor, cursor, dependence, source.size) else { return };
        let [destination, origin] =
            [editor.get_operand(inst, 0), address].map(|address| MemoryLocation::new(editor, address, source.size));
        if cursor.aliases.can_alias(editor, &destination, &origin) {
            editor[inst].op = Op::Intrinsic(Intrinsic::MemMove);
        }
        editor.set_operand(inst, 1, address);
    }
}

/// Returns the value that the load or store `access` reads or writes.
fn get_accessed_value(editor: &Editor, access: Value) -> Value {
    editor.get_operands(access).get(1).copied().unwrap_or(access)
}

fn is_register_type(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::PTR | Type::FLOAT | Type::DOUBLE)
}
