//! Dead-store elimination (DSE): removes the writes to allocas that are never read, and the writes that the same block
//! overwrites.

use cranelift_entity::EntitySet;
use llc_ir::cfg::BlockOrder;
use llc_ir::{BlockId, Intrinsic, Op, Value};

use crate::alias_analysis::{AliasAnalysis, MemoryLocation, MemoryObject};
use crate::editor::Editor;
use crate::effects::Effect;

const MAX_TRACKED_LOCATIONS: usize = 16;

/// Returns whether any instruction was removed.
pub fn eliminate_dead_stores(editor: &mut Editor, order: &BlockOrder, aliases: &mut AliasAnalysis) -> bool {
    aliases.analyse_function(editor, order);
    let (read_allocas, mut dead_writes) = (find_read_allocas(editor, order), EntitySet::new());
    let is_unread = |object| match (object, &read_allocas) {
        (MemoryObject::Alloca(alloca), Some(read)) => !read.contains(alloca) && !aliases.escapes.is_escaped(alloca),
        _ => false,
    };
    let mut changed = false;
    for &block in order.get_reverse_postorder() {
        if find_dead_writes(editor, aliases, block, is_unread, &mut dead_writes) {
            editor[block].insts.retain(|&inst| !dead_writes.contains(inst));
            changed = true;
        }
    }
    changed
}

/// Returns the locations that `inst` writes and reads, if it is a simple access or a memory intrinsic.
fn get_accessed_locations(editor: &Editor, inst: Value) -> Option<[Option<MemoryLocation>; 2]> {
    let (addresses, size) = match editor[inst].op {
        Op::Load(access) | Op::Store(access) if access.is_simple() => {
            let (address, size) =
                (Some(editor.get_operand(inst, 0)), editor.types.get_store_size(editor.get_accessed_type(inst)));
            (if matches!(editor[inst].op, Op::Load(_)) { [None, address] } else { [address, None] }, size)
        }
        _ => editor.match_memory_intrinsic(inst).map(|write| ([Some(write.destination), write.source], write.size))?,
    };
    Some(addresses.map(|address| Some(MemoryLocation::new(editor, address?, size))))
}

/// Returns `None` if the underlying object of a read is unknown.
fn find_read_allocas(editor: &Editor, order: &BlockOrder) -> Option<EntitySet<Value>> {
    let mut read_allocas = EntitySet::new();
    for &inst in order.get_reverse_postorder().iter().flat_map(|&block| &editor[block].insts) {
        let pointers = match editor[inst].op {
            Op::Load(_) | Op::Call(_) | Op::Invoke(_) | Op::Intrinsic(Intrinsic::Prefetch) => editor.get_operands(inst),
            Op::Intrinsic(_) if editor.match_memory_intrinsic(inst).is_some() => &editor.get_operands(inst)[1..2],
            _ => continue,
        };
        for &pointer in pointers {
            match editor.find_underlying_object(pointer) {
                MemoryObject::Alloca(alloca) => _ = read_allocas.insert(alloca),
                MemoryObject::Unknown => return None,
                _ => {}
            }
        }
    }
    Some(read_allocas)
}

/// Adds the dead writes of `block` to `dead_writes`, and returns whether there are any. Type tags are not used, because
/// a store may change the type of its memory.
fn find_dead_writes(
    editor: &Editor,
    aliases: &AliasAnalysis,
    block: BlockId,
    is_unread: impl Fn(MemoryObject) -> bool,
    dead_writes: &mut EntitySet<Value>,
) -> bool {
    // The locations that are overwritten or deallocated before their next read.
    let mut dead_locations = smallvec::SmallVec::<MemoryLocation, MAX_TRACKED_LOCATIONS>::new();
    let mut found = false;
    for inst in editor.iter_non_debug_insts(block).rev() {
        let [written, read] = match get_accessed_locations(editor, inst) {
            Some(locations) => locations,
            None if editor.is_lifetime_marker(inst) => {
                let pointer = editor.get_operand(inst, 0);
                if is_unread(editor.find_underlying_object(pointer)) {
                    found |= dead_writes.insert(inst);
                }
                let is_end = editor[inst].op == Op::Intrinsic(Intrinsic::LifetimeEnd);
                let size = editor.get_alloca_size(editor.types, pointer).filter(|_| is_end);
                dead_locations.extend(
                    size.filter(|_| dead_locations.len() < MAX_TRACKED_LOCATIONS)
                        .map(|size| MemoryLocation::new(editor, pointer, size)),
                );
                continue;
            }
            None => {
                if editor.get_effect(inst) >= Effect::Reads {
                    dead_locations.clear();
                }
                continue;
            }
        };
        if let Some(written) = written {
            if is_unread(written.object)
                || dead_locations.iter().any(|dead| dead.find_contained_offset(&written).is_some())
            {
                found |= dead_writes.insert(inst);
                continue;
            }
            dead_locations.extend((dead_locations.len() < MAX_TRACKED_LOCATIONS).then_some(written));
        }
        if let Some(read) = read {
            dead_locations.retain(|dead| !aliases.can_alias(editor, dead, &read));
        }
    }
    found
}
