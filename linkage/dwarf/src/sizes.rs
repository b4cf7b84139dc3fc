//! The size and signedness of a type, which determine how its constants are interpreted.

use gimli::{DwAt, DwAte};
use llc_ir::metadata::{Field, Kind};
use llc_ir::{MetadataId, Result, fold};
use rustc_hash::FxHashMap;

use crate::nodes::NodeFields;
use crate::recorder::Recorder;

/// The maximum number of typedefs and qualifiers to resolve. Also terminates cycles.
const MAX_TYPE_ALIAS_DEPTH: u32 = 64;

#[derive(Clone, Copy, Default)]
pub struct TypeSize {
    /// 0 if unknown.
    pub bit_width: u64,
    pub is_signed: bool,
}

pub type TypeSizeCache = FxHashMap<MetadataId, TypeSize>;

impl Recorder<'_> {
    /// Adds `value`, interpreted with the width and signedness of `ty`. Metadata stores constants sign-extended.
    pub fn add_typed_constant(&mut self, name: DwAt, value: i128, ty: Option<MetadataId>) -> Result<()> {
        let size = self.get_type_size(ty)?;
        self.add_integer(name, size.normalise_constant(value));
        Ok(())
    }

    pub fn get_type_size(&mut self, ty: Option<MetadataId>) -> Result<TypeSize> {
        let Some(ty) = ty else { return Ok(TypeSize::default()) };
        if let Some(&size) = self.scratch.type_sizes.get(&ty) {
            return Ok(size);
        }
        let (mut size, mut next) = (TypeSize::default(), Some(ty));
        for _ in 0..MAX_TYPE_ALIAS_DEPTH {
            let Some(id) = next else { break };
            next = self.with_node(id, |_, node| {
                let encoding = DwAte(node.get_integer(Field::Encoding) as u8);
                size.is_signed = matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char);
                let is_alias = node.get_integer(Field::Size) == 0 && node.kind == Kind::DerivedType;
                if size.bit_width == 0 {
                    size.bit_width = if encoding == gimli::DW_ATE_boolean { 1 } else { node.get_integer(Field::Size) };
                }
                Ok(match node.get_tag() {
                    gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => {
                        size.bit_width = 64;
                        None
                    }
                    tag => node.get_node(Field::BaseType).filter(|_| is_alias || tag == gimli::DW_TAG_enumeration_type),
                })
            })?;
        }
        self.scratch.type_sizes.insert(ty, size);
        Ok(size)
    }
}

impl TypeSize {
    pub fn normalise_constant(self, value: i128) -> i128 {
        match self.bit_width {
            1..128 if self.is_signed => fold::sign_extend(value as u128, self.bit_width as u32),
            1..128 => fold::truncate_bits(value as u128, self.bit_width as u32) as i128,
            _ => value,
        }
    }
}
