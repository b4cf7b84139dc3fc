//! Subroutine types. Many functions share one type, so each thread caches the parsed signatures.

use llc_ir::metadata::{Field, Kind, Node};
use llc_ir::{MetadataId, Result};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::entity_registry::EntityKey;
use crate::nodes::{NodeFields, flags};
use crate::recorder::Recorder;

/// The contents of a `DISubroutineType`.
#[derive(Clone, Default)]
pub struct Signature {
    convention: u8,
    /// The result, then the parameters. `None` is `void` for the result, and `...` for a parameter.
    types: SmallVec<Option<MetadataId>, 4>,
}

#[derive(Default)]
pub struct SignatureCache {
    signatures: FxHashMap<MetadataId, Signature>,
    /// For each first-parameter type, whether it is artificial (the type of `this`).
    is_artificial: FxHashMap<MetadataId, bool>,
}

impl Recorder<'_> {
    pub fn get_signature(&mut self, subprogram: &Node) -> Result<Signature> {
        let Some(ty) = subprogram.get_node(Field::Type) else { return Ok(Signature::default()) };
        if let Some(cached) = self.scratch.signatures.signatures.get(&ty) {
            return Ok(cached.clone());
        }
        let signature =
            self.with_node_of_kind(ty, Kind::SubroutineType, "a `!DISubroutineType`", Self::read_signature)?;
        self.scratch.signatures.signatures.insert(ty, signature.clone());
        Ok(signature)
    }

    pub fn read_signature(&mut self, ty: &Node) -> Result<Signature> {
        let mut types = SmallVec::new();
        self.for_each_member(ty.get_node(Field::Types), |_, member| {
            types.push(member);
            Ok(())
        })?;
        Ok(Signature { convention: ty.get_integer(Field::Cc) as u8, types })
    }

    /// Adds `DW_AT_calling_convention` and the result's `DW_AT_type` for `signature`.
    pub fn add_result_type(&mut self, signature: &Signature) {
        self.add_nonzero(gimli::DW_AT_calling_convention, signature.convention.into());
        if let Some(&Some(result)) = signature.types.first() {
            self.add_reference(gimli::DW_AT_type, EntityKey::Node(result));
        }
    }

    /// Adds one child DIE for each parameter of `signature`.
    pub fn add_parameter_types(&mut self, signature: &Signature) -> Result<()> {
        for (index, &parameter) in signature.types.iter().skip(1).enumerate() {
            match parameter {
                Some(ty) => {
                    self.begin_die(gimli::DW_TAG_formal_parameter);
                    self.add_reference(gimli::DW_AT_type, EntityKey::Node(ty));
                    let is_this = index == 0 && self.is_artificial(ty)?;
                    self.add_flag(gimli::DW_AT_artificial, is_this);
                }
                None => self.begin_die(gimli::DW_TAG_unspecified_parameters),
            }
            self.end_die();
        }
        Ok(())
    }

    fn is_artificial(&mut self, ty: MetadataId) -> Result<bool> {
        if let Some(&cached) = self.scratch.signatures.is_artificial.get(&ty) {
            return Ok(cached);
        }
        let is_artificial = self.with_node(ty, |_, ty| Ok(ty.has_flag(flags::ARTIFICIAL)))?;
        self.scratch.signatures.is_artificial.insert(ty, is_artificial);
        Ok(is_artificial)
    }
}
