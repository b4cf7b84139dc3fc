//! Scalable vectors. Within a function, `vscale` is fixed at 1, which is valid while no scalable value crosses a call.

use llc_ir::{Compound, Diagnostic, FunctionFlags, Result, Type, Value};

use super::Builder;

impl Builder<'_> {
    /// Whether this is the body of a function that allows `vscale` to be 1.
    pub fn can_fix_vscale(&self) -> bool {
        self.owner.is_some_and(|owner| {
            let global = &self.context.module.globals[owner];
            global.as_function().is_some() && !global.attributes.flags.contains(FunctionFlags::WIDE_VSCALE)
        })
    }

    /// Replaces a scalable vector `ty`, or those that are members of `ty`, with fixed vectors.
    #[inline]
    pub fn fix_vscale(&self, ty: Type) -> Type {
        if ty.is_scalar() || self.types.is_sized(ty) || !self.can_fix_vscale() {
            return ty;
        }
        let fix_vector =
            |&ty: &Type| if let Some(&Compound::Scalable(fixed)) = self.types.get_compound(ty) { fixed } else { ty };
        match self.types.get_compound(ty) {
            Some(Compound::Struct { name: None, fields, packed }) => {
                self.types.get_unnamed_struct(&Vec::from_iter(fields.iter().map(fix_vector)), *packed)
            }
            Some(Compound::Array { element, length }) => self.types.get_array_type(fix_vector(element), *length),
            _ => fix_vector(&ty),
        }
    }

    #[cold]
    pub fn create_scalable_call_error(&self) -> Box<Diagnostic> {
        self.create_unsupported_error("a scalable vector as an argument or result of a call")
    }

    pub fn build_vscale(&mut self, ty: Type) -> Result<Value> {
        self.require_kind(ty.is_int(), "the result", "an integer", ty)?;
        if !self.can_fix_vscale() {
            return Err(self.create_unsupported_error("`llvm.vscale` in a function whose `vscale_range` excludes 1"));
        }
        self.vscale_position.get_or_insert(self.position);
        self.build_scalar(ty, 1)
    }

    /// A function without vectors reads `vscale` for code elsewhere, which uses the processor's value.
    pub(super) fn check_vscale_use(&self) -> Result<()> {
        match self.vscale_position {
            Some(position) if !self.body.nodes.values().any(|node| self.types.as_vector(node.ty).is_some()) => {
                Err(Diagnostic::new_unsupported(
                    position,
                    "`llvm.vscale` is not supported in a function without scalable vectors",
                ))
            }
            _ => Ok(()),
        }
    }
}
