//! Runs the system assembler on the module's assembly.
//!
//! The input uses placeholder sections that represent sections and symbols of the merged object: see
//! [`PlaceholderSection`].

use std::collections::BTreeSet;

use llc_ir::{GlobalId, Result};
use rustc_hash::FxHashMap;

use super::Merge;
use super::assembler_input::AssemblerInput;
use super::assembler_output::AssembledAlias;
use crate::AssemblySnippet;
use crate::fragment::Function;
use crate::model::SymbolId;

/// Assembles GNU assembly to an ELF object that retains its `.L` labels. The error is the assembler's diagnostic
/// output.
pub type Assemble<'a> = dyn Fn(&[u8]) -> Result<Vec<u8>, String> + 'a;

/// The directives with which function-level assembly defines or modifies a symbol.
const SYMBOL_DIRECTIVES: [&[u8]; 5] = [b".set", b".equ", b".symver", b".weak", b".weakref"];

#[derive(Default)]
pub(super) struct PendingAssembly {
    function_snippets: Vec<(GlobalId, Vec<AssemblySnippet>)>,
    /// The function and the reserved range of each template.
    pub templates: Vec<(GlobalId, Option<std::ops::Range<u32>>)>,
    /// Naked functions, which are emitted after their code is assembled.
    pub naked: FxHashMap<GlobalId, Box<Function>>,
}

impl PendingAssembly {
    pub fn add_function(&mut self, function: GlobalId, snippets: Vec<AssemblySnippet>, naked: Option<Box<Function>>) {
        self.function_snippets.push((function, snippets));
        self.naked.extend(naked.map(|naked| (function, naked)));
    }
}

#[derive(Clone, Copy)]
pub(super) enum PlaceholderSection {
    /// The section of a function or, in a group signature, the function's section group.
    Function(GlobalId),
    /// The section of the template with this index in the module, which is a part of its function's code.
    Template(u32),
    /// An empty section with the label of a defined global, so that `.set` and `.symver` can reference it.
    Definition(GlobalId),
    /// A section with a pointer to an undefined symbol. Its relocation shows whether `.symver` or `.weakref` renames
    /// the symbol.
    Declaration(SymbolId),
}

impl PlaceholderSection {
    const PREFIX: &str = ".llc_rs.";

    pub fn format_name(self) -> String {
        let (tag, id) = match self {
            Self::Function(id) => ('f', id.as_u32()),
            Self::Template(index) => ('t', index),
            Self::Definition(id) => ('d', id.as_u32()),
            Self::Declaration(id) => ('u', id.as_u32()),
        };
        format!("{}{tag}{id}", Self::PREFIX)
    }

    pub fn parse_name(name: &[u8], global_count: usize, symbol_count: usize) -> Option<Self> {
        let (tag, index_text) = str::from_utf8(name).ok()?.strip_prefix(Self::PREFIX)?.split_at_checked(1)?;
        let parse_index = |count| index_text.parse().ok().filter(|&index: &u32| (index as usize) < count);
        match tag {
            "f" => parse_index(global_count).map(GlobalId::from_u32).map(Self::Function),
            "t" => parse_index(usize::MAX).map(Self::Template),
            "d" => parse_index(global_count).map(GlobalId::from_u32).map(Self::Definition),
            "u" => parse_index(symbol_count).map(SymbolId::from_u32).map(Self::Declaration),
            _ => None,
        }
    }
}

impl Merge<'_> {
    pub(super) fn run_assembler(&mut self, assembler: &Assemble) -> Result<Vec<AssembledAlias>> {
        let mut text = AssemblerInput::default();
        self.write_placeholder_sections(&mut text);
        text.write_module_assembly(self.plan);
        for (function, snippets) in std::mem::take(&mut self.assembly.function_snippets) {
            let is_naked = self.assembly.naked.contains_key(&function);
            text.write_function_assembly(self.plan, function, &snippets, is_naked);
            let templates = snippets.into_iter().filter(|_| !is_naked).map(|snippet| (function, snippet.placement));
            self.assembly.templates.extend(templates);
        }
        let Some((object, position)) = text.run_assembler(assembler)? else { return Ok(Vec::new()) };
        self.import_object(&object, position)
    }

    /// Writes a placeholder section for each symbol that a symbol directive may reference.
    fn write_placeholder_sections(&self, text: &mut AssemblerInput) {
        let snippets =
            self.assembly.function_snippets.iter().flat_map(|function| &function.1).map(|snippet| &*snippet.text);
        let snippets = snippets.filter(|snippet| split_tokens(snippet).any(|token| SYMBOL_DIRECTIVES.contains(&token)));
        let tokens = self.module.assembly.iter().map(|line| &*line.1).chain(snippets).flat_map(split_tokens);
        let mut referenced_symbols: BTreeSet<SymbolId> =
            tokens.filter_map(|token| self.symbols_by_name.get(token).copied()).collect();
        if referenced_symbols.is_empty() {
            return;
        }
        for (id, global) in &self.module.globals {
            if !self.plan.has_definition(id) || !referenced_symbols.remove(&self.symbols[id]) {
                continue;
            }
            let name = String::from_utf8_lossy(self.plan.get_symbol_name(id));
            let flags = if global.thread_local.is_some() { "awT" } else { "ax" };
            text.write_line(format_args!(
                ".section {},\"{flags}\",%progbits\n\"{name}\":",
                PlaceholderSection::Definition(id).format_name()
            ));
            if !global.linkage.is_local() {
                text.write_line(format_args!(".globl \"{name}\""));
            }
        }
        // The remaining symbols are declarations and runtime library functions that generated code calls.
        for symbol in referenced_symbols {
            let name = String::from_utf8_lossy(&self.object.symbols[symbol].name);
            text.write_line(format_args!(
                ".section {},\"a\"\n.quad \"{name}\"",
                PlaceholderSection::Declaration(symbol).format_name()
            ));
        }
    }
}

fn split_tokens(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && !b"_.$".contains(byte))
}
