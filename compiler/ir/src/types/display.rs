//! Formats types for diagnostics.

use std::cell::Cell;
use std::fmt;

use super::{Compound, Type, Types};

impl Types {
    /// Formats `ty` in LLVM syntax. Subtypes beyond `MAX_SUBTYPE_COUNT` are printed as `_`.
    pub fn display_type(&self, ty: Type) -> impl fmt::Display {
        const MAX_SUBTYPE_COUNT: u32 = 64;
        fmt::from_fn(move |out| self.write_type(ty, &Cell::new(MAX_SUBTYPE_COUNT), out))
    }

    fn write_type(&self, ty: Type, remaining_subtypes: &Cell<u32>, out: &mut fmt::Formatter) -> fmt::Result {
        if remaining_subtypes.replace(remaining_subtypes.get().saturating_sub(1)) == 0 {
            return out.write_str("_");
        }
        let format_subtype =
            |ty: Type| fmt::from_fn(move |out| self.write_type(ty, remaining_subtypes, out)).to_string();
        let format_list = |types: &[Type]| {
            let mut formatted: Vec<_> =
                types.iter().take_while(|_| remaining_subtypes.get() > 0).map(|&ty| format_subtype(ty)).collect();
            formatted.extend((formatted.len() < types.len()).then(|| "_".into()));
            formatted.join(", ")
        };
        match self.get_compound(ty) {
            Some(&Compound::Vector { element, lanes }) => write!(out, "<{lanes} x {}>", format_subtype(element)),
            Some(&Compound::Array { element, length }) => write!(out, "[{length} x {}]", format_subtype(element)),
            Some(Compound::Struct { name: Some(name), .. }) => write!(out, "%{name}"),
            Some(Compound::Struct { fields, packed: true, .. }) => write!(out, "<{{ {} }}>", format_list(fields)),
            Some(Compound::Struct { fields, .. }) => write!(out, "{{ {} }}", format_list(fields)),
            Some(Compound::Function { result, params, variadic }) => {
                let variadic_suffix = if !variadic {
                    ""
                } else if params.is_empty() {
                    "..."
                } else {
                    ", ..."
                };
                write!(out, "{} ({}{variadic_suffix})", format_subtype(*result), format_list(params))
            }
            Some(&Compound::Scalable(fixed)) => {
                write!(out, "<vscale x {}", format_subtype(fixed).trim_start_matches('<'))
            }
            Some(Compound::Opaque(type_text)) => out.write_str(type_text),
            None => match (ty.get_int_width(), ty.get_address_space(), ty.as_float()) {
                (Some(bits), ..) => write!(out, "i{bits}"),
                (_, Some(0), _) => out.write_str("ptr"),
                (_, Some(address_space), _) => write!(out, "ptr addrspace({address_space})"),
                (.., Some(float)) => out.write_str(float.get_name()),
                _ => out.write_str(["void", "label", "metadata", "token"][(ty.0 - Type::VOID.0) as usize]),
            },
        }
    }
}
