//! Type construction and validation.

use llc_ir::{Align, Compound, Diagnostic, Position, Result, Type, Types};

use crate::limits;

/// Builds types for the construct at `position`, and reports those that are malformed or exceed a limit.
#[derive(Clone, Copy)]
pub struct TypeChecker<'m> {
    pub types: &'m Types,
    pub position: Position,
}

impl TypeChecker<'_> {
    #[inline]
    pub fn get_integer_type(self, bit_width: u64) -> Result<Type> {
        if bit_width == 0 {
            return Err(Diagnostic::new_invalid(self.position, "integer bit width must be at least 1"));
        }
        limits::MAX_INTEGER_BITS.check_value(bit_width, self.position)?;
        Ok(Type::get_int(bit_width as u32))
    }

    pub fn get_pointer_type(self, address_space: u64) -> Result<Type> {
        limits::MAX_ADDRESS_SPACE.check_value(address_space, self.position)?;
        Ok(Type::get_pointer(address_space as u32))
    }

    /// Returns `<1 x i64>`, which represents `x86_mmx` in LLVM 20 and later.
    pub fn get_mmx_type(self) -> Type {
        self.types.get_vector_type(Type::I64, 1)
    }

    /// Returns an opaque type for the unsupported type `type_name`. Any use that requires its size is an error.
    pub fn get_unsupported_type(self, type_name: &str) -> Type {
        self.types.intern_type(Compound::Opaque(type_name.into()))
    }

    pub fn get_target_extension_type(self, name: &[u8]) -> Type {
        self.get_unsupported_type(&format!("target(\"{}\")", String::from_utf8_lossy(name)))
    }

    pub fn get_opaque_struct_type(self, name: &str) -> Type {
        self.types.intern_type(Compound::Opaque(format!("%{name}").into()))
    }

    pub fn get_vector_type(self, element: Type, lane_count: u64, scalable: bool) -> Result<Type> {
        if lane_count == 0 {
            return Err(Diagnostic::new_invalid(self.position, "vector lane count must be at least 1"));
        }
        let lane_is_unsupported =
            self.find_unsupported_type(element).is_some() && self.types.get_nesting_depth(element) == 1;
        if !element.is_scalar() && !lane_is_unsupported {
            return Err(self.create_invalid_type_error(element, "a lane of a vector"));
        }
        limits::MAX_VECTOR_LANES.check_value(lane_count, self.position)?;
        limits::MAX_VECTOR_BITS.check_value(lane_count * self.types.get_bit_width(element), self.position)?;
        if lane_is_unsupported {
            return Ok(element);
        }
        let fixed = self.types.get_vector_type(element, lane_count as u32);
        Ok(if scalable { self.types.intern_type(Compound::Scalable(fixed)) } else { fixed })
    }

    pub fn get_array_type(self, element: Type, length: u64) -> Result<Type> {
        self.check_member_type(element)?;
        Ok(self.types.get_array_type(element, length))
    }

    pub fn get_struct_type(self, name: Option<&str>, fields: &[Type], packed: bool) -> Result<Type> {
        fields.iter().try_for_each(|&field| self.check_member_type(field))?;
        Ok(match name {
            Some(name) => {
                self.types.intern_type(Compound::Struct { name: Some(name.into()), fields: fields.into(), packed })
            }
            None => self.types.get_unnamed_struct(fields, packed),
        })
    }

    pub fn get_function_type(self, result: Type, params: &[Type], variadic: bool) -> Result<Type> {
        self.check_result_type(result)?;
        params.iter().try_for_each(|&param| self.check_param_type(param))?;
        let ty = self.types.get_function_type(result, params, variadic);
        limits::MAX_NESTING_DEPTH.check_value(self.types.get_nesting_depth(ty).into(), self.position)?;
        Ok(ty)
    }

    pub fn check_result_type(self, ty: Type) -> Result<()> {
        let is_invalid = ty == Type::LABEL || ty == Type::METADATA || self.is_function(ty);
        if is_invalid { Err(self.create_invalid_type_error(ty, "the result of a function")) } else { Ok(()) }
    }

    pub fn check_param_type(self, ty: Type) -> Result<()> {
        let is_invalid = ty == Type::VOID || ty == Type::LABEL || self.is_function(ty);
        if is_invalid { Err(self.create_invalid_type_error(ty, "a parameter")) } else { Ok(()) }
    }

    fn check_member_type(self, ty: Type) -> Result<()> {
        if !ty.is_scalar() && (self.types.get_compound(ty).is_none() || self.is_function(ty)) {
            return Err(self.create_invalid_type_error(ty, "a member of an array or a struct"));
        }
        limits::MAX_NESTING_DEPTH.check_value(u64::from(self.types.get_nesting_depth(ty)) + 1, self.position)
    }

    pub fn is_function(self, ty: Type) -> bool {
        matches!(self.types.get_compound(ty), Some(Compound::Function { .. }))
    }

    #[cold]
    fn create_invalid_type_error(self, ty: Type, role: &str) -> Box<Diagnostic> {
        Diagnostic::new_invalid(self.position, format!("`{}` cannot be {role}", self.types.display_type(ty)))
    }

    #[inline]
    pub fn require_sized_type(self, ty: Type) -> Result<()> {
        if self.types.is_sized(ty) { Ok(()) } else { Err(self.create_unsized_error(ty)) }
    }

    #[cold]
    pub fn create_unsized_error(self, ty: Type) -> Box<Diagnostic> {
        match self.find_unsupported_type(ty) {
            Some(type_name) if type_name.starts_with("<vscale") => Diagnostic::new_unsupported(
                self.position,
                format!("the scalable vector type `{type_name}` is not supported here"),
            )
            .with_help("scalable vectors are supported within a function whose `vscale_range` includes 1"),
            Some(type_name) => {
                Diagnostic::new_unsupported(self.position, format!("the type `{type_name}` is not supported"))
            }
            None => Diagnostic::new_invalid(
                self.position,
                format!("expected a sized type, found `{}`", self.types.display_type(ty)),
            ),
        }
    }

    /// Returns the name of the unsupported type that makes `ty` unsized.
    pub fn find_unsupported_type(&self, mut ty: Type) -> Option<String> {
        loop {
            match self.types.get_compound(ty)? {
                Compound::Opaque(type_name) => {
                    return (!type_name.starts_with('%')).then(|| type_name.to_string());
                }
                Compound::Scalable(_) => return Some(self.types.display_type(ty).to_string()),
                compound => ty = compound.iter_subtypes().find(|&part| !self.types.is_sized(part))?,
            }
        }
    }
}

pub fn decode_alignment(byte_count: u64, position: Position) -> Result<Align> {
    limits::MAX_ALIGNMENT_BYTES.check_value(byte_count, position)?;
    Align::from_bytes(byte_count)
        .ok_or_else(|| Diagnostic::new_invalid(position, format!("alignment {byte_count} is not a power of two")))
}

/// Defines `type_count` types, each after those that it contains by value. Iterative, because dependency chains can be
/// long.
///
/// `define` returns the indices of undefined dependencies, and is called again after they are defined.
pub fn define_types_topologically(
    type_count: usize,
    mut define: impl FnMut(usize) -> Result<Vec<u32>>,
    position: impl Fn(usize) -> Position,
) -> Result<()> {
    let (mut is_defined, mut is_in_progress) = (vec![false; type_count], vec![false; type_count]);
    let mut worklist: Vec<_> = (0..type_count).rev().collect();
    while let Some(index) = worklist.pop() {
        if is_defined[index] {
            continue;
        }
        let dependencies = define(index)?;
        if dependencies.is_empty() {
            is_defined[index] = true;
        } else if std::mem::replace(&mut is_in_progress[index], true) {
            return Err(Diagnostic::new_invalid(position(index), "recursive type contains itself by value"));
        } else {
            worklist.push(index);
            worklist.extend(dependencies.into_iter().map(|dependency| dependency as usize));
        }
    }
    Ok(())
}
