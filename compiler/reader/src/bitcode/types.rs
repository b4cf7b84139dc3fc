//! The type table.

use llc_ir::{Float, Position, Result, Type};

use super::Bitcode;
use super::codes::ty;
use super::record::{FieldReader, create_malformed_error, decode_string, get_entry};
use super::stream::Block;
use crate::types::{TypeChecker, define_types_topologically};

struct TypeRecord {
    code: u64,
    fields: Vec<u64>,
    name: Option<Box<str>>,
}

impl TypeRecord {
    /// Returns the IDs of the types contained by value. With typed pointers, these may be forward references.
    fn get_contained_type_ids(&self) -> &[u64] {
        let range = match self.code {
            ty::ARRAY | ty::VECTOR => 1..2,
            ty::LITERAL_STRUCT | ty::NAMED_STRUCT | ty::FUNCTION => 1..self.fields.len(),
            _ => 0..0,
        };
        self.fields.get(range).unwrap_or_default()
    }

    fn build_type(&self, rules: TypeChecker, type_id: usize, contained_types: &[Type]) -> Result<Type> {
        let mut fields = FieldReader(&self.fields);
        let (first, second, third) = (fields.read_or_zero(), fields.read_or_zero(), fields.read_or_zero());
        let name = || self.name.as_deref().map_or_else(|| type_id.to_string(), str::to_owned);
        Ok(match (self.code, contained_types) {
            (ty::VOID, _) => Type::VOID,
            (ty::LABEL, _) => Type::LABEL,
            (ty::METADATA, _) => Type::METADATA,
            (ty::TOKEN, _) => Type::TOKEN,
            (ty::HALF, _) => Type::get_float(Float::Half),
            (ty::BFLOAT, _) => Type::get_float(Float::BFloat),
            (ty::FLOAT, _) => Type::FLOAT,
            (ty::DOUBLE, _) => Type::DOUBLE,
            (ty::X86_FP80, _) => Type::get_float(Float::X87),
            (ty::FP128, _) => Type::get_float(Float::Quad),
            (ty::INTEGER | ty::BYTE, _) => rules.get_integer_type(first)?,
            (ty::POINTER, _) => rules.get_pointer_type(first)?,
            (ty::TYPED_POINTER, _) => rules.get_pointer_type(second)?,
            (ty::X86_MMX, _) => rules.get_mmx_type(),
            (ty::PPC_FP128, _) => rules.get_unsupported_type("ppc_fp128"),
            (ty::X86_AMX, _) => rules.get_unsupported_type("x86_amx"),
            (ty::TARGET, _) => rules.get_target_extension_type(name().as_bytes()),
            (ty::OPAQUE, _) => rules.get_opaque_struct_type(&name()),
            (ty::ARRAY, &[element]) => rules.get_array_type(element, first)?,
            (ty::VECTOR, &[element]) => rules.get_vector_type(element, first, third != 0)?,
            (ty::LITERAL_STRUCT, _) => rules.get_struct_type(None, contained_types, first != 0)?,
            (ty::NAMED_STRUCT, _) => rules.get_struct_type(Some(&name()), contained_types, first != 0)?,
            (ty::FUNCTION, [result, params @ ..]) => rules.get_function_type(*result, params, first != 0)?,
            _ => {
                return Err(create_malformed_error(format_args!(
                    "unknown or invalid type record with code {}",
                    self.code
                )));
            }
        })
    }
}

impl Bitcode<'_> {
    pub fn read_type_table(&self, block: Option<Block>) -> Result<Vec<Type>> {
        let (mut definitions, mut name) = (Vec::new(), None);
        self.for_each_record(block, |record| {
            match record.code {
                ty::COUNT => {}
                ty::NAME => name = Some(decode_string(&record.fields)),
                code => definitions.push(TypeRecord { code, fields: record.fields.clone(), name: name.take() }),
            }
            Ok(())
        })?;
        let rules = TypeChecker { types: &self.context.module.types, position: Position::NONE };
        let (mut types, mut contained_types) = (vec![None; definitions.len()], Vec::new());
        let define = |type_id: usize| {
            let mut unresolved = Vec::new();
            contained_types.clear();
            for &contained_id in definitions[type_id].get_contained_type_ids() {
                match *get_entry(&types, contained_id, "a type")? {
                    Some(ty) => contained_types.push(ty),
                    None => unresolved.push(contained_id as u32),
                }
            }
            if unresolved.is_empty() {
                types[type_id] = Some(definitions[type_id].build_type(rules, type_id, &contained_types)?);
            }
            Ok(unresolved)
        };
        define_types_topologically(definitions.len(), define, |_| Position::NONE)?;
        Ok(types.into_iter().flatten().collect())
    }
}
