//! The single pass over the whole input, which records the start of each top-level entity.

use llc_ir::suggest::with_suggestion;
use llc_ir::{Comdat, ComdatSelectionKind, Diagnostic, MetadataId, Position, Result};
use memchr::memchr_iter;
use rayon::prelude::*;

use super::lexer::{Lexer, Token};
use crate::context::append_module_assembly;
use crate::limits;
use crate::triple::Triple;

/// The approximate size of the chunks in which large inputs are scanned in parallel.
const CHUNK_BYTES: usize = 1 << 19;
const ENTITY_PREFIXES: [&str; 5] = ["!", "@", "$", "define ", "declare "];

#[derive(Default)]
pub struct ModuleIndex {
    pub triple: Triple,
    pub source_filename: Option<Box<[u8]>>,
    pub assembly: Vec<(Position, Box<[u8]>)>,
    pub comdats: Vec<Comdat>,
    pub globals: Vec<Span>,
    /// The position of each type definition's name.
    pub types: Vec<Position>,
    pub groups: Vec<Position>,
    pub named_metadata: Vec<Position>,
    /// The number and the id of each node.
    pub metadata: Vec<(u32, MetadataId)>,
}

#[derive(Clone, Copy)]
pub struct Span {
    pub start: Position,
    pub length: u32,
}

/// Scans each chunk speculatively from its first line with one of `ENTITY_PREFIXES`. Line breaks are not significant in
/// the grammar, so the result is used only if the previous chunk's scan ends at that offset.
pub fn scan_module(bytes: &[u8]) -> Result<ModuleIndex> {
    limits::MAX_TEXT_BYTES.check_value(bytes.len() as u64, Position::NONE)?;
    if bytes.len() < 2 * CHUNK_BYTES {
        return Ok(scan_chunk(bytes, 0, bytes.len())?.0);
    }
    let scan_speculatively = |chunk_index: usize| {
        let (chunk_start, limit) = (chunk_index * CHUNK_BYTES, bytes.len().min((chunk_index + 1) * CHUNK_BYTES));
        let mut lines = memchr_iter(b'\n', &bytes[chunk_start.saturating_sub(1)..limit - 1])
            .map(|offset| offset + chunk_start.max(1));
        let has_entity_prefix =
            |&offset: &usize| ENTITY_PREFIXES.iter().any(|start| bytes[offset..].starts_with(start.as_bytes()));
        let start = if chunk_index == 0 { Some(0) } else { lines.find(has_entity_prefix) };
        (limit, start.map(|start| (start, scan_chunk(bytes, start, limit))))
    };
    let chunks: Vec<_> = (0..bytes.len().div_ceil(CHUNK_BYTES)).into_par_iter().map(scan_speculatively).collect();
    let (mut module_index, mut end) = (ModuleIndex::default(), 0);
    for (limit, speculative_result) in chunks {
        let chunk;
        (chunk, end) = match speculative_result {
            Some((start, scanned)) if start == end => scanned?,
            _ => scan_chunk(bytes, end, limit)?,
        };
        module_index.append_index(chunk);
    }
    Ok(module_index)
}

/// Scans the entities that start in `start..limit`. Also returns the offset of the next entity.
fn scan_chunk(bytes: &[u8], start: usize, limit: usize) -> Result<(ModuleIndex, usize)> {
    let (mut lexer, mut module_index) = (Lexer::new(bytes, Position(start as u32)), ModuleIndex::default());
    while lexer.start < limit {
        module_index.scan_entity(&mut lexer)?;
    }
    Ok((module_index, lexer.start))
}

impl ModuleIndex {
    fn append_index(&mut self, mut next: Self) {
        if next.triple.position != Position::NONE {
            self.triple = next.triple;
        }
        self.source_filename = next.source_filename.or(self.source_filename.take());
        self.assembly.append(&mut next.assembly);
        self.comdats.append(&mut next.comdats);
        self.globals.append(&mut next.globals);
        self.types.append(&mut next.types);
        self.groups.append(&mut next.groups);
        self.named_metadata.append(&mut next.named_metadata);
        self.metadata.append(&mut next.metadata);
    }

    fn scan_entity(&mut self, lexer: &mut Lexer) -> Result<()> {
        let start = lexer.get_position();
        match (lexer.token, lexer.get_keyword()) {
            (Token::MetadataNumber, _) => return self.scan_metadata_node(lexer),
            (Token::Comdat, _) => return self.scan_comdat(lexer),
            (Token::Global, _) | (_, b"define" | b"declare") => {
                if lexer.get_keyword() == b"define" { skip_definition(lexer) } else { skip_entity(lexer) }?;
                self.globals.push(Span { start, length: lexer.get_position().0 - start.0 });
                return Ok(());
            }
            (Token::Local, _) if lexer.peek_byte() == b'=' => self.types.push(start),
            (Token::MetadataName, _) => self.named_metadata.push(start),
            (_, b"attributes") => self.groups.push(start),
            (_, b"target" | b"source_filename" | b"module") => return self.scan_module_property(lexer),
            (Token::Summary, _) | (_, b"deplibs" | b"uselistorder" | b"uselistorder_bb") => {}
            _ => return Err(create_expected_entity_error(lexer)),
        }
        skip_entity(lexer)
    }

    fn scan_metadata_node(&mut self, lexer: &mut Lexer) -> Result<()> {
        let number = lexer.number as u32;
        lexer.advance_token();
        lexer.expect_punct(b'=')?;
        lexer.consume_keyword("distinct");
        self.metadata.push((number, lexer.skip_inline_node()?));
        Ok(())
    }

    fn scan_comdat(&mut self, lexer: &mut Lexer) -> Result<()> {
        let (position, name) = (lexer.get_position(), lexer.get_unescaped_name().into());
        lexer.advance_token();
        lexer.expect_punct(b'=')?;
        lexer.expect_keyword("comdat")?;
        let selection =
            lexer.expect_mapped_keyword("a comdat selection kind such as `any`", |keyword| match keyword {
                b"any" => Some(ComdatSelectionKind::Any),
                b"exactmatch" => Some(ComdatSelectionKind::ExactMatch),
                b"largest" => Some(ComdatSelectionKind::Largest),
                b"nodeduplicate" | b"noduplicates" => Some(ComdatSelectionKind::NoDeduplicate),
                b"samesize" => Some(ComdatSelectionKind::SameSize),
                _ => None,
            })?;
        self.comdats.push(Comdat { name, position, selection });
        Ok(())
    }

    /// assembly := "asm" ("(" (("target_features:" | "target_cpu:") string),+ ")")? string+
    ///
    /// The properties are discarded, because the assembler runs with every feature enabled.
    fn scan_module_assembly(&mut self, lexer: &mut Lexer) -> Result<()> {
        lexer.expect_keyword("asm")?;
        let mut has_property = lexer.consume_punct(b'(');
        while has_property {
            if !lexer.consume_if(matches!(lexer.get_text(), b"target_features:" | b"target_cpu:")) {
                return Err(lexer.create_expected_error("`target_features:` or `target_cpu:`"));
            }
            lexer.parse_raw_string()?;
            has_property = lexer.consume_punct(b',');
            if !has_property {
                lexer.expect_punct(b')')?;
            }
        }
        lexer.require_token(Token::String, "a string")?;
        while lexer.token == Token::String {
            append_module_assembly(&mut self.assembly, lexer.get_position(), &lexer.parse_string()?);
        }
        Ok(())
    }

    fn scan_module_property(&mut self, lexer: &mut Lexer) -> Result<()> {
        if lexer.consume_keyword("module") {
            self.scan_module_assembly(lexer)?;
        } else if lexer.consume_keyword("source_filename") {
            lexer.expect_punct(b'=')?;
            self.source_filename = Some(lexer.parse_string()?.into());
        } else {
            lexer.advance_token();
            let is_triple = lexer.consume_keyword("triple");
            if !is_triple && !lexer.consume_keyword("datalayout") {
                return Err(lexer.create_expected_error("`triple` or `datalayout`"));
            }
            lexer.expect_punct(b'=')?;
            let (position, text) = (lexer.get_position(), lexer.parse_utf8_string()?.into());
            // As in llc, the target's own data layout replaces the module's, so that the C ABI always holds.
            if is_triple {
                self.triple = Triple { position, text };
            }
        }
        Ok(())
    }
}

fn skip_entity(lexer: &mut Lexer) -> Result<()> {
    lexer.advance_token();
    while !lexer.is_at_entity() {
        lexer.skip_token_tree()?;
    }
    Ok(())
}

/// Skips a function definition. Braces also open types and constants, so the header is partially parsed to find the
/// opening brace of the body.
fn skip_definition(lexer: &mut Lexer) -> Result<()> {
    lexer.advance_token();
    while lexer.token != Token::Global {
        if lexer.is_at_entity() {
            return Err(lexer.create_expected_error("the name of the function"));
        }
        lexer.skip_token_tree()?;
    }
    lexer.advance_token();
    lexer.skip_group(b'(')?;
    while !lexer.is_at_punct(b'{') {
        if lexer.is_at_entity() || matches!(lexer.token, Token::Label | Token::Punct(b'}')) {
            return lexer.expect_punct(b'{');
        }
        if lexer.consume_if(matches!(lexer.get_keyword(), b"prefix" | b"prologue" | b"personality")) {
            lexer.skip_type()?;
            lexer.skip_constant()?;
        } else if lexer.consume_if(lexer.token == Token::MetadataName) && lexer.is_at_punct(b'!') {
            lexer.skip_inline_node()?;
        } else if !lexer.is_at_punct(b'{') {
            lexer.skip_token_tree()?;
        }
    }
    lexer.skip_token_tree()
}

#[cold]
pub fn create_expected_entity_error(lexer: &Lexer) -> Box<Diagnostic> {
    let error = lexer.create_expected_error("a definition or a declaration");
    with_suggestion(error, "", lexer.get_keyword(), ["define", "declare", "attributes", "target", "source_filename"])
}

#[cold]
pub fn create_redefinition_error(name: &str, position: Position, first_position: Position) -> Box<Diagnostic> {
    Diagnostic::new_invalid(position, format!("redefinition of `{name}`"))
        .with_label(first_position, "first defined here")
}
