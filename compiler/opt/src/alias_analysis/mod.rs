//! Alias analysis: underlying objects, escaped pointers and type-based rules.

mod escapes;
mod type_based;

use llc_ir::cfg::BlockOrder;
use llc_ir::{
    BlockId, CallId, Callee, CastOp, FunctionFlags, GlobalId, Intrinsic, LibraryFunction, Op, ParamFlags, Type, Value,
};

pub use self::escapes::EscapeAnalysis;
use self::type_based::{AccessTag, TypeBasedAnalysis};
use crate::editor::Editor;
use crate::effects::Effect;

/// The maximum number of address computations traversed to find an underlying object.
const MAX_ADDRESS_DEPTH: usize = 8;
const ERRNO_BYTES: u64 = 4;
const MAX_SEARCHED_PARAMS: usize = 16;

/// The allocation that a pointer is derived from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryObject {
    Alloca(Value),
    Global(GlobalId),
    /// A parameter of the function.
    Param {
        value: Value,
        is_noalias: bool,
    },
    /// The `noalias` result of a call, or that of `malloc`.
    Allocation(Value),
    /// Any other value that is not an address computation. It may point into any escaped object.
    Opaque(Value),
    /// The search limit was reached.
    Unknown,
}

impl Editor<'_> {
    #[inline]
    pub fn find_underlying_object(&self, mut pointer: Value) -> MemoryObject {
        for _ in 0..MAX_ADDRESS_DEPTH {
            match self[pointer].op {
                Op::Offset(_) | Op::Index { .. } => pointer = self.get_operand(pointer, 0),
                Op::Alloca { .. } => return MemoryObject::Alloca(pointer),
                Op::Global { global, .. } => return MemoryObject::Global(global),
                Op::Param if let Some(flags) = self.find_param_flags(pointer) => {
                    let is_noalias = flags.intersects(ParamFlags::NO_ALIAS | ParamFlags::BY_VAL);
                    return MemoryObject::Param { value: pointer, is_noalias };
                }
                Op::Call(call) | Op::Invoke(call) if self[call].result.flags.contains(ParamFlags::NO_ALIAS) => {
                    return MemoryObject::Allocation(pointer);
                }
                Op::Call(_) if self.get_library_function(pointer) == Some(LibraryFunction::Allocate) => {
                    return MemoryObject::Allocation(pointer);
                }
                _ => return MemoryObject::Opaque(pointer),
            }
        }
        MemoryObject::Unknown
    }

    /// Returns `None` if `value` is not a parameter of the function.
    fn find_param_flags(&self, value: Value) -> Option<ParamFlags> {
        let index = self[BlockId::ENTRY].params.iter().take(MAX_SEARCHED_PARAMS).position(|&param| param == value)?;
        Some(self.module.globals[self.function].as_function()?.params[index].attributes.flags)
    }

    /// Splits `address` into a base and a constant byte offset.
    #[inline]
    pub fn split_address(&self, address: Value) -> (PointerBase, i64) {
        match self[address].op {
            Op::Offset(offset) if self.get_type(address) == Type::PTR => {
                (PointerBase::Value(self.get_operand(address, 0)), offset)
            }
            Op::Global { global, offset } => (PointerBase::Global(global), offset),
            _ => (PointerBase::Value(address), 0),
        }
    }

    /// Whether a load of `size` bytes at `address` cannot trap.
    pub fn is_dereferenceable(&self, address: Value, size: u64) -> bool {
        let (base, offset) = self.split_address(address);
        let object_size = match base {
            PointerBase::Value(base) => self.get_alloca_size(self.types, base),
            PointerBase::Global(id) => {
                let variable = self.module.globals[id].as_variable().filter(|_| self.is_distinct_variable(id));
                variable.map(|variable| self.types.get_store_size(variable.value_type))
            }
        };
        let end = u64::try_from(offset).ok().and_then(|offset| offset.checked_add(size));
        end.zip(object_size).is_some_and(|(end, object_size)| end <= object_size)
    }

    /// Two declarations may denote the same object.
    fn is_distinct_variable(&self, id: GlobalId) -> bool {
        let global = &self.module.globals[id];
        global.as_variable().is_some() && global.is_definition && !global.linkage.is_interposable()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PointerBase {
    Value(Value),
    Global(GlobalId),
}

/// A byte range in memory.
#[derive(Clone, Copy)]
pub struct MemoryLocation {
    pub base: PointerBase,
    pub offset: i64,
    /// `u64::MAX` if it is unknown.
    pub size: u64,
    pub object: MemoryObject,
    tag: Option<AccessTag>,
}

impl MemoryLocation {
    #[inline]
    pub fn new(editor: &Editor, address: Value, size: u64) -> Self {
        let (base, offset) = editor.split_address(address);
        Self { base, offset, size, object: editor.find_underlying_object(address), tag: None }
    }

    /// Returns the location with the same offset from `pointer` as this one has from its base.
    pub fn with_base(self, editor: &Editor, pointer: Value) -> Self {
        let location = Self::new(editor, pointer, self.size);
        Self { offset: location.offset.wrapping_add(self.offset), tag: self.tag, ..location }
    }

    pub fn has_same_type_tag(&self, other: &Self) -> bool {
        self.tag == other.tag
    }

    /// Returns a location that overlaps every location with the same base.
    pub fn with_any_offset(self) -> Self {
        Self { offset: i64::MIN / 2, size: u64::MAX, ..self }
    }

    pub fn without_type_tag(self) -> Self {
        Self { tag: None, ..self }
    }

    /// Returns the byte offset of `inner` if this location contains it.
    #[inline]
    pub fn find_contained_offset(&self, inner: &Self) -> Option<u64> {
        let offset = inner.offset.wrapping_sub(self.offset) as u64;
        (self.base == inner.base && self.size != u64::MAX && offset.checked_add(inner.size)? <= self.size)
            .then_some(offset)
    }
}

/// Whether the locations are disjoint parts of any two elements of one array.
fn are_distinct_fields(editor: &Editor, first: &MemoryLocation, second: &MemoryLocation) -> bool {
    let match_element = |location: &MemoryLocation| {
        let PointerBase::Value(element) = location.base else { return None };
        let (Op::Index { scale }, &[array, index]) = (editor[element].op, editor.get_operands(element)) else {
            return None;
        };
        // The product of a wide index may wrap around, which preserves offsets only modulo a power of two.
        let source = if matches!(editor[index].op, Op::Cast(CastOp::SExt | CastOp::ZExt)) {
            editor.get_operand(index, 0)
        } else {
            index
        };
        let is_narrow = editor.types.get_bit_width(editor.get_type(source)) <= 32;
        let period = if is_narrow { scale } else { scale.isolate_lowest_one() };
        (1..1 << 30).contains(&scale).then_some((array, period))
    };
    let Some((array, period)) = match_element(first).filter(|&element| match_element(second) == Some(element)) else {
        return false;
    };
    let distance = second.offset.wrapping_sub(first.offset).rem_euclid(period as i64) as u64;
    editor.get_type(array) == Type::PTR && distance >= first.size && period - distance >= second.size
}

/// Whether the call `inst` is of a target intrinsic that takes a vector and no pointer, and so accesses no memory.
fn is_vector_arithmetic(editor: &Editor, inst: Value, call: CallId) -> bool {
    let mut types = editor.get_operands(inst).iter().map(|&operand| editor.get_type(operand));
    matches!(editor[call].callee, Callee::TargetIntrinsic(_))
        && types.clone().any(|ty| editor.types.as_vector(ty).is_some())
        && types.all(|ty| !editor.types.get_lane_type(ty).is_pointer())
}

/// The memory that an instruction may write.
#[derive(Clone, Copy)]
pub enum Clobber {
    Location(MemoryLocation),
    Call(Value),
    /// A volatile or atomic access, inline assembly, or another instruction with unknown effects.
    Everything,
}

#[derive(Default)]
pub struct AliasAnalysis {
    pub escapes: EscapeAnalysis,
    type_based: TypeBasedAnalysis,
}

impl AliasAnalysis {
    pub fn analyse_function(&mut self, editor: &Editor, order: &BlockOrder) {
        self.escapes.analyse_function(editor, order);
    }

    /// Returns the location that `inst` accesses, if it is a simple load or store.
    #[inline]
    pub fn get_location(&mut self, editor: &Editor, inst: Value) -> Option<MemoryLocation> {
        let (Op::Load(access) | Op::Store(access)) = editor[inst].op else { return None };
        let size = editor.types.get_store_size(editor.get_accessed_type(inst));
        access.is_simple().then(|| MemoryLocation {
            tag: access.type_tag.expand().and_then(|id| self.type_based.resolve_tag(editor.context.source, id)),
            ..MemoryLocation::new(editor, editor.get_operand(inst, 0), size)
        })
    }

    #[inline]
    pub fn get_clobber(&mut self, editor: &Editor, inst: Value) -> Option<Clobber> {
        let to_clobber = |address, size| Some(Clobber::Location(MemoryLocation::new(editor, address, size)));
        match editor[inst].op {
            Op::Jump | Op::Branch | Op::Switch | Op::IndirectBranch | Op::LandingPad { .. } => None,
            Op::Intrinsic(Intrinsic::Prefetch) => None,
            Op::Call(call) if is_vector_arithmetic(editor, inst, call) => None,
            Op::Store(access) if access.is_simple() => self.get_location(editor, inst).map(Clobber::Location),
            Op::Intrinsic(_) if editor.is_lifetime_marker(inst) => to_clobber(editor.get_operand(inst, 0), u64::MAX),
            Op::Intrinsic(_) if let Some(write) = editor.match_memory_intrinsic(inst) => {
                to_clobber(write.destination, write.size)
            }
            Op::Call(call) | Op::Invoke(call)
                if editor.get_callee(inst).is_some() && editor[call].bundles.is_empty() =>
            {
                (!editor.get_call_flags(inst).contains(FunctionFlags::NO_WRITE)).then_some(Clobber::Call(inst))
            }
            _ => (editor.get_effect(inst) == Effect::Writes).then_some(Clobber::Everything),
        }
    }

    #[inline]
    pub fn can_clobber(&self, editor: &Editor, clobber: &Clobber, location: &MemoryLocation) -> bool {
        use LibraryFunction::{Allocate, BCmp, MemCmp, Sqrt, StringQuery};
        let is_constant = || matches!(location.object, MemoryObject::Global(id) if editor.context.is_read_only(id));
        match *clobber {
            Clobber::Location(ref written) => self.can_alias(editor, written, location) && !is_constant(),
            Clobber::Call(call) => {
                let may_write = || match editor.get_library_function(call) {
                    Some(MemCmp | BCmp | StringQuery) => false,
                    // A replacement allocator may keep statistics in a variable.
                    Some(Allocate) if matches!(location.object, MemoryObject::Global(_)) => true,
                    Some(Sqrt(_) | Allocate) => location.size <= ERRNO_BYTES || location.size == u64::MAX,
                    _ => true,
                };
                self.can_call_access(editor, call, location.object) && !is_constant() && may_write()
            }
            Clobber::Everything => {
                !matches!(location.object, MemoryObject::Alloca(alloca) if !self.escapes.is_escaped(alloca))
            }
        }
    }

    pub fn can_call_access(&self, editor: &Editor, call: Value, object: MemoryObject) -> bool {
        // A collector may move or update objects at any call.
        let is_private = matches!(object, MemoryObject::Alloca(_) | MemoryObject::Param { .. })
            && self.is_unescaped(editor, object)
            && editor.module.globals[editor.function].as_function().is_some_and(|function| function.gc.is_none());
        let may_point_to_object = |&argument: &Value| {
            editor.types.get_lane_type(editor.get_type(argument)).is_pointer()
                && self.can_objects_alias(editor, editor.find_underlying_object(argument), object)
        };
        !is_private && !editor.get_call_flags(call).contains(FunctionFlags::ARGUMENT_MEMORY_ONLY)
            || editor.get_call_arguments(call).iter().any(may_point_to_object)
    }

    #[inline]
    pub fn can_alias(&self, editor: &Editor, first: &MemoryLocation, second: &MemoryLocation) -> bool {
        if first.base == second.base {
            let distance = second.offset.wrapping_sub(first.offset) as u64;
            return distance < first.size || distance.wrapping_neg() < second.size;
        }
        self.can_objects_alias(editor, first.object, second.object)
            && !are_distinct_fields(editor, first, second)
            && first.tag.zip(second.tag).is_none_or(|(first, second)| self.type_based.can_alias(first, second))
    }

    pub fn can_objects_alias(&self, editor: &Editor, first: MemoryObject, second: MemoryObject) -> bool {
        use MemoryObject::*;
        match (first, second) {
            (Unknown, _) | (_, Unknown) | (Opaque(_), Opaque(_)) => true,
            _ if first == second => true,
            (Global(first), Global(second)) => {
                !editor.is_distinct_variable(first) || !editor.is_distinct_variable(second)
            }
            (Param { is_noalias: false, .. }, Param { is_noalias: false, .. }) => true,
            (Opaque(_), object) | (object, Opaque(_)) => !self.is_unescaped(editor, object),
            (Param { is_noalias: false, .. }, object @ Global(_))
            | (object @ Global(_), Param { is_noalias: false, .. }) => !self.is_unescaped(editor, object),
            _ => false,
        }
    }

    /// Whether `object` is the underlying object of every pointer through which this function accesses it.
    fn is_unescaped(&self, editor: &Editor, object: MemoryObject) -> bool {
        match object {
            MemoryObject::Alloca(value)
            | MemoryObject::Allocation(value)
            | MemoryObject::Param { value, is_noalias: true } => !self.escapes.is_escaped(value),
            MemoryObject::Global(id) => {
                editor.context.get_call_graph().is_some_and(|graph| !graph.get_usage(id).escapes)
                    && editor.is_distinct_variable(id)
            }
            _ => false,
        }
    }
}
