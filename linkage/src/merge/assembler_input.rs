//! Concatenates assembly into one input for the system assembler, and maps its errors to source positions.

use std::io::Write;

use llc_ir::{Diagnostic, GlobalId, Position, Result};

use super::assembly::{Assemble, PlaceholderSection};
use crate::{AssemblySnippet, Plan};

#[derive(Default)]
pub(super) struct AssemblerInput {
    bytes: Vec<u8>,
    /// The offset in `bytes` and the source position of each user-written snippet.
    origins: Vec<(usize, Position)>,
    template_count: u32,
}

impl AssemblerInput {
    pub fn write_line(&mut self, arguments: std::fmt::Arguments) {
        writeln!(self.bytes, "{arguments}").expect("writing to a `Vec` cannot fail");
    }

    fn write_snippet(&mut self, position: Position, source: &[u8]) {
        self.origins.push((self.bytes.len(), position));
        self.bytes.extend(source.iter().chain(b"\n"));
    }

    pub fn write_module_assembly(&mut self, plan: &Plan) {
        if plan.module.assembly.iter().all(|line| line.1.trim_ascii().is_empty()) {
            return;
        }
        self.write_line(format_args!(".text"));
        for (position, line) in &plan.module.assembly {
            // In LLVM, and therefore in rustc, `.intel_syntax` without an argument implies `noprefix`.
            self.write_snippet(
                *position,
                if line.trim_ascii() == b".intel_syntax" { b".intel_syntax noprefix" } else { line },
            );
        }
        self.write_line(format_args!("{}", plan.target.assembler_reset_directives));
    }

    /// The snippets of a naked function share a section. Every other snippet is a template, with its own.
    pub fn write_function_assembly(
        &mut self,
        plan: &Plan,
        function: GlobalId,
        snippets: &[AssemblySnippet],
        is_naked: bool,
    ) {
        let function_name = PlaceholderSection::Function(function).format_name();
        for snippet in snippets {
            let name = if is_naked {
                function_name.clone()
            } else {
                PlaceholderSection::Template(self.template_count).format_name()
            };
            self.template_count += u32::from(!is_naked);
            let section = match plan.module.globals[function].comdat {
                Some(_) => format!(".section {name},\"axG\",%progbits,{function_name}.group,comdat"),
                None => format!(".section {name},\"ax\",%progbits"),
            };
            self.write_line(format_args!("{section}"));
            // A template that has switched sections may return to its function with `.text`.
            let lines = snippet.text.split(|&byte| byte == b'\n');
            let lines: Vec<_> = lines
                .map(|line| if line.trim_ascii() == b".text" && !is_naked { section.as_bytes() } else { line })
                .collect();
            self.write_snippet(snippet.position, &lines.join(&b'\n'));
        }
    }

    /// Returns the assembler's object and the position of the first snippet, or `None` if there is no snippet.
    pub fn run_assembler(&self, assembler: &Assemble) -> Result<Option<(Vec<u8>, Position)>> {
        let Some(&(_, position)) = self.origins.first() else { return Ok(None) };
        Ok(Some((assembler(&self.bytes).map_err(|stderr| self.map_assembler_error(&stderr))?, position)))
    }

    /// Maps the first error in `stderr`, such as `{standard input}:7: Error: bad register`, to an IR source position.
    fn map_assembler_error(&self, stderr: &str) -> Box<Diagnostic> {
        let errors = stderr.lines().filter_map(|line| line.split_once(" Error: ").or(line.split_once(" error: ")));
        let Some((location, message)) = errors.into_iter().next() else {
            return Diagnostic::new_unsupported(self.origins[0].1, stderr.trim());
        };
        let line_number = location.split(':').find_map(|field| field.parse::<usize>().ok()).unwrap_or(0);
        let lines = || self.bytes.split_inclusive(|&byte| byte == b'\n');
        let offset: usize = lines().take(line_number.saturating_sub(1)).map(<[u8]>::len).sum();
        let origin = self.origins.partition_point(|origin| origin.0 <= offset).saturating_sub(1);
        let error = Diagnostic::new_invalid(self.origins[origin].1, format!("the assembler reports: {message}"));
        match line_number.checked_sub(1).and_then(|index| lines().nth(index)) {
            Some(line) => error.with_help(format!("the assembly line is `{}`", String::from_utf8_lossy(line).trim())),
            None => error,
        }
    }
}
