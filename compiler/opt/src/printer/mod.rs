//! Prints functions and globals as textual LLVM IR.
//!
//! The output has the semantics that llc-rs gives the code, so it omits the flags that would make a value `poison`, as
//! well as all metadata. A `blockaddress` is printed as the offset from its function that lowering uses.

mod attributes;
mod constants;
mod function;
mod globals;
mod instructions;

use std::cell::RefCell;
use std::collections::BTreeMap;

use llc_ir::{Body, Compound, Diagnostic, GlobalId, Module, Position, Result, Source, Type, Value};

use crate::InputText;

/// The text of one global, and the identified struct types that it uses.
pub struct Listing {
    pub text: String,
    struct_types: BTreeMap<String, Type>,
}

/// Prints the globals of one module.
pub struct Printer<'a> {
    module: &'a Module,
    source: &'a dyn Source,
    /// Value names are recovered from the input by source position.
    input: &'a dyn InputText,
    struct_types: RefCell<BTreeMap<String, Type>>,
}

impl<'a> Printer<'a> {
    pub fn new(module: &'a Module, source: &'a dyn Source, input: &'a dyn InputText) -> Self {
        Self { module, source, input, struct_types: RefCell::default() }
    }

    pub fn print_function(self, id: GlobalId, body: &Body) -> Result<Listing> {
        let text = self.format_function(id, body)?;
        Ok(Listing { text, struct_types: self.struct_types.into_inner() })
    }

    /// `value` is the result of [`Source::read_initializer`].
    pub fn print_initializer(self, id: GlobalId, body: &Body, value: Value) -> Result<Listing> {
        let text = self.format_data_global(id, Some(self.format_constant(body, value)?));
        Ok(Listing { text, struct_types: self.struct_types.into_inner() })
    }

    /// Prints the module with `definitions`. The other definitions are omitted, except that
    /// those for which `is_declared` holds are printed as declarations.
    pub fn print_module(
        self,
        mut definitions: Vec<(GlobalId, Listing)>,
        is_declared: impl Fn(GlobalId) -> bool,
    ) -> Vec<String> {
        definitions.sort_by_key(|entry| entry.0);
        let (mut definitions, mut globals) = (definitions.into_iter().peekable(), Vec::new());
        for (id, global) in &self.module.globals {
            if let Some((_, listing)) = definitions.next_if(|entry| entry.0 == id) {
                self.struct_types.borrow_mut().extend(listing.struct_types);
                globals.push(listing.text);
            } else if is_declared(id) && !global.name.starts_with(b"llvm.") {
                globals.push(self.format_declaration(id));
            }
        }
        let mut type_definitions = BTreeMap::new();
        while let Some((name, ty)) = self.pop_struct_type() {
            type_definitions
                .entry(name)
                .or_insert_with_key(|name| format!("{name} = type {}\n", self.format_structure(ty)));
        }
        [self.format_module_header()]
            .into_iter()
            .chain(type_definitions.into_values())
            .chain(globals)
            .chain([self.format_module_flags()])
            .collect()
    }

    fn pop_struct_type(&self) -> Option<(String, Type)> {
        self.struct_types.borrow_mut().pop_first()
    }

    fn format_type(&self, ty: Type) -> String {
        let Some(Compound::Struct { name: Some(name), .. }) = self.module.types.get_compound(ty) else {
            return self.format_structure(ty);
        };
        let name = format!("%{}", format_name(name.as_bytes()));
        self.struct_types.borrow_mut().insert(name.clone(), ty);
        name
    }

    /// Formats `ty`, or its fields if it is an identified struct.
    fn format_structure(&self, ty: Type) -> String {
        let format_list = |types: &[Type]| join_items(types.iter().map(|&ty| self.format_type(ty)));
        match self.module.types.get_compound(ty) {
            Some(&Compound::Vector { element, lanes }) => format!("<{lanes} x {}>", self.format_type(element)),
            Some(&Compound::Array { element, length }) => format!("[{length} x {}]", self.format_type(element)),
            Some(Compound::Struct { fields, packed, .. }) => format_struct(format_list(fields), *packed),
            Some(Compound::Function { result, params, variadic }) => {
                let params = params.iter().map(|&ty| self.format_type(ty)).chain(variadic.then(|| "...".into()));
                format!("{} ({})", self.format_type(*result), join_items(params))
            }
            // Only declarations have such types, and their size is irrelevant.
            Some(Compound::Opaque(_)) => "{}".into(),
            Some(Compound::Scalable(_)) | None => self.module.types.display_type(ty).to_string(),
        }
    }

    fn format_global_name(&self, id: GlobalId) -> String {
        match &*self.module.globals[id].name {
            [] => format!("@unnamed.{}", id.as_u32()),
            name => format!("@{}", format_name(name)),
        }
    }
}

fn create_unprintable_error(position: Position, what: &str) -> Box<Diagnostic> {
    Diagnostic::new_unsupported(position, format!("{what} cannot be printed as LLVM IR"))
}

fn join_items(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn format_struct(members: String, is_packed: bool) -> String {
    if is_packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }
}

/// Returns the keyword of a variant whose name differs from it only in case.
fn format_keyword(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(&byte)
}

fn format_name(name: &[u8]) -> String {
    let is_bare =
        name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(|&byte| is_name_byte(byte));
    if is_bare { String::from_utf8_lossy(name).into() } else { format_string(name) }
}

fn format_string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => text.push(byte.into()),
            _ => text += &format!("\\{byte:02X}"),
        }
    }
    text + "\""
}
