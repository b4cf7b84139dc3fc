//! Interns compound types and computes their layouts.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Compound, INTERNED_TAG, TAG_MASK, Type};
use crate::{Align, Alignments, DataLayout};

struct TypeEntry {
    compound: Compound,
    /// The store size and alignments, or `None` for an unsized type.
    layout: Option<(u64, Alignments)>,
    field_offsets: Box<[u64]>,
    depth: u32,
}

const TYPE_CACHE_SIZE: usize = 1024;

/// The type table of one module. Types can be interned from any thread.
pub struct Types {
    pub layout: DataLayout,
    entries: boxcar::Vec<TypeEntry>,
    ids: RwLock<FxHashMap<Compound, Type>>,
    /// A direct-mapped cache that avoids locking `ids` and allocating its key on hot paths.
    cache: Box<[AtomicU32]>,
}

impl Types {
    pub fn new(layout: DataLayout) -> Self {
        let cache = (0..TYPE_CACHE_SIZE).map(|_| AtomicU32::new(Type::VOID.0)).collect();
        Self { layout, entries: boxcar::Vec::new(), ids: RwLock::default(), cache }
    }

    /// Interns `compound` under a read lock. The kind-specific methods avoid the lock on a cache hit.
    pub fn intern_type(&self, compound: Compound) -> Type {
        if let Some(&ty) = self.ids.read().unwrap_or_else(PoisonError::into_inner).get(&compound) {
            return ty;
        }
        let mut ids = self.ids.write().unwrap_or_else(PoisonError::into_inner);
        *ids.entry(compound).or_insert_with_key(|compound| {
            Type(INTERNED_TAG | self.entries.push(self.compute_layout(compound.clone())) as u32)
        })
    }

    fn intern_cached(
        &self,
        key: impl Hash,
        matches_key: impl Fn(&Compound) -> bool,
        build: impl Fn() -> Compound,
    ) -> Type {
        let slot = &self.cache[FxBuildHasher.hash_one(key) as usize % TYPE_CACHE_SIZE];
        let cached = Type(slot.load(Ordering::Acquire));
        if self.get_compound(cached).is_some_and(matches_key) {
            return cached;
        }
        let ty = self.intern_type(build());
        slot.store(ty.0, Ordering::Release);
        ty
    }

    pub fn get_vector_type(&self, element: Type, lanes: u32) -> Type {
        let build = || Compound::Vector { element, lanes };
        self.intern_cached((lanes, element), |compound| *compound == build(), build)
    }

    pub fn get_array_type(&self, element: Type, length: u64) -> Type {
        let build = || Compound::Array { element, length };
        self.intern_cached((element, length), |compound| *compound == build(), build)
    }

    pub fn get_literal_struct(&self, fields: &[Type]) -> Type {
        self.get_unnamed_struct(fields, false)
    }

    pub fn get_unnamed_struct(&self, fields: &[Type], packed: bool) -> Type {
        let matches_key = |compound: &Compound| match compound {
            Compound::Struct { name: None, fields: candidate_fields, packed: candidate_packed } => {
                (&**candidate_fields, *candidate_packed) == (fields, packed)
            }
            _ => false,
        };
        self.intern_cached((fields, packed), matches_key, || Compound::Struct {
            name: None,
            fields: fields.into(),
            packed,
        })
    }

    pub fn get_function_type(&self, result: Type, params: &[Type], variadic: bool) -> Type {
        let key = (result, params, variadic);
        let matches_key = |compound: &Compound| match compound {
            Compound::Function { result, params, variadic } => (*result, &**params, *variadic) == key,
            _ => false,
        };
        self.intern_cached(key, matches_key, || Compound::Function { result, params: params.into(), variadic })
    }

    /// Returns the maximum nesting depth of compound types in `ty`.
    pub fn get_nesting_depth(&self, ty: Type) -> u32 {
        self.get_entry(ty).map_or(0, |entry| entry.depth)
    }

    fn compute_layout(&self, compound: Compound) -> TypeEntry {
        let mut field_offsets = Vec::new();
        let layout = match compound {
            Compound::Vector { element, lanes } if element.is_scalar() => {
                let bits = self.get_bit_width(element) * u64::from(lanes);
                Some((bits.div_ceil(8), self.layout.get_vector_alignments(bits)))
            }
            Compound::Array { element, length } if self.is_sized(element) => {
                Some((self.get_alloc_size(element).saturating_mul(length), self.get_alignments(element)))
            }
            Compound::Struct { ref fields, packed, .. } if fields.iter().all(|&field| self.is_sized(field)) => {
                let (mut size, mut align) = (0, Align::ONE);
                for &field in fields {
                    let field_align = if packed { Align::ONE } else { self.get_abi_align(field) };
                    let offset = field_align.align_offset(size);
                    field_offsets.push(offset);
                    size = offset.saturating_add(self.get_alloc_size(field));
                    align = align.max(field_align);
                }
                let Alignments { abi, preferred } = self.layout.aggregate;
                let abi = if packed { Align::ONE } else { abi.max(align) };
                Some((align.align_offset(size), Alignments { abi, preferred: preferred.max(align) }))
            }
            _ => None,
        };
        let depth = 1 + compound.iter_subtypes().map(|subtype| self.get_nesting_depth(subtype)).max().unwrap_or(0);
        TypeEntry { compound, layout, field_offsets: field_offsets.into(), depth }
    }

    #[inline]
    fn get_entry(&self, ty: Type) -> Option<&TypeEntry> {
        (ty.0 & TAG_MASK == INTERNED_TAG).then(|| &self.entries[(ty.0 & !TAG_MASK) as usize])
    }

    #[inline]
    pub fn get_compound(&self, ty: Type) -> Option<&Compound> {
        self.get_entry(ty).map(|entry| &entry.compound)
    }

    /// The element type and lane count of a vector.
    #[inline]
    pub fn as_vector(&self, ty: Type) -> Option<(Type, u32)> {
        match self.get_compound(ty)? {
            &Compound::Vector { element, lanes } => Some((element, lanes)),
            _ => None,
        }
    }

    /// Returns the element type if `ty` is a vector, otherwise `ty`.
    #[inline]
    pub fn get_lane_type(&self, ty: Type) -> Type {
        self.as_vector(ty).map_or(ty, |(element, _)| element)
    }

    /// Returns a vector of `element` with the lane count of `shape`, or `element` if `shape` is not a vector.
    pub fn with_lane_type(&self, shape: Type, element: Type) -> Type {
        self.as_vector(shape).map_or(element, |(_, lanes)| self.get_vector_type(element, lanes))
    }

    /// Whether this is a struct or an array.
    #[inline]
    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.get_compound(ty), Some(Compound::Array { .. } | Compound::Struct { .. }))
    }

    /// Returns the member count of a struct or array type, or 0 for other types.
    pub fn get_member_count(&self, ty: Type) -> u64 {
        match self.get_compound(ty) {
            Some(Compound::Array { length, .. }) => *length,
            Some(Compound::Struct { fields, .. }) => fields.len() as u64,
            _ => 0,
        }
    }

    /// Returns the type and byte offset of member `index` of the struct or array type `ty`.
    pub fn get_member(&self, ty: Type, index: u64) -> Option<(Type, u64)> {
        let entry = self.get_entry(ty)?;
        match entry.compound {
            Compound::Array { element, length } if index < length => {
                Some((element, self.get_alloc_size(element).wrapping_mul(index)))
            }
            Compound::Struct { ref fields, .. } => {
                let index = usize::try_from(index).ok()?;
                Some((*fields.get(index)?, entry.field_offsets.get(index).copied().unwrap_or(0)))
            }
            _ => None,
        }
    }

    pub fn is_sized(&self, ty: Type) -> bool {
        ty.is_scalar() || self.get_entry(ty).is_some_and(|entry| entry.layout.is_some())
    }

    /// The width of a scalar or a vector; 0 for other types.
    #[inline]
    pub fn get_bit_width(&self, ty: Type) -> u64 {
        if let Some(bits) = ty.get_int_width() {
            bits.into()
        } else if let Some(address_space) = ty.get_address_space() {
            if address_space == 0 { 64 } else { self.layout.get_pointer_layout(address_space).bits.into() }
        } else if let Some(float) = ty.as_float() {
            float.get_bit_width().into()
        } else {
            self.as_vector(ty).map_or(0, |(element, lanes)| self.get_bit_width(element) * u64::from(lanes))
        }
    }

    /// Returns the number of bytes that a store of `ty` writes, saturating on overflow; 0 for an unsized type.
    #[inline]
    pub fn get_store_size(&self, ty: Type) -> u64 {
        match self.get_entry(ty) {
            Some(entry) => entry.layout.map_or(0, |(size, _)| size),
            None => self.get_bit_width(ty).div_ceil(8),
        }
    }

    /// Returns the array stride of `ty` in bytes, including alignment padding.
    pub fn get_alloc_size(&self, ty: Type) -> u64 {
        self.get_abi_align(ty).align_offset(self.get_store_size(ty))
    }

    /// The ABI alignment.
    pub fn get_abi_align(&self, ty: Type) -> Align {
        self.get_alignments(ty).abi
    }

    pub fn get_alignments(&self, ty: Type) -> Alignments {
        if let Some(bits) = ty.get_int_width() {
            self.layout.get_integer_alignments(bits)
        } else if let Some(address_space) = ty.get_address_space() {
            self.layout.get_pointer_layout(address_space).alignments
        } else if let Some(float) = ty.as_float() {
            self.layout.get_float_alignments(float.get_bit_width())
        } else {
            self.get_entry(ty)
                .and_then(|entry| entry.layout)
                .map_or(Alignments::from_align(Align::ONE), |layout| layout.1)
        }
    }
}
