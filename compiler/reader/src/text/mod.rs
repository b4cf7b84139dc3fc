//! The reader for textual IR, as written by LLVM 7 to 23.

mod attributes;
mod calls;
mod constants;
mod control;
mod debug_keywords;
mod escapes;
mod expect;
mod fix_it_hints;
mod function;
mod globals;
mod index;
mod instruction_metadata;
mod instructions;
mod lexer;
mod literals;
mod memory;
mod metadata;
mod names;
mod opcodes;
mod operations;
mod scan;
mod search;
mod skip;
mod types;

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

use cranelift_entity::PrimaryMap;
use llc_ir::metadata::Node;
use llc_ir::{Body, Diagnostic, GlobalId, MetadataId, Position, Result, Source, Type, Value};
use rustc_hash::FxHashMap;

use self::function::LocalSymbolTable;
use self::lexer::Lexer;
use self::names::NameMap;
use crate::attributes::AttributeSet;
use crate::context::{Context, Reader};
use crate::ir_builder::{self, Builder};
use crate::pool::Pool;
use crate::types::TypeChecker;
use crate::verify::attach_global_name;

pub use index::read_module;
pub use scan::{ModuleIndex, scan_module};

struct TextReader<'a> {
    bytes: &'a [u8],
    context: Context,
    /// `type_names`, `group_numbers`, `global_names` and `comdat_names` map names to indices into the corresponding
    /// tables.
    type_names: NameMap<'a>,
    /// `None` until the definition is resolved.
    named_types: Vec<Option<Type>>,
    group_numbers: NameMap<'a>,
    groups: Vec<AttributeSet>,
    global_names: NameMap<'a>,
    contents: PrimaryMap<GlobalId, ContentPositions>,
    comdat_names: NameMap<'a>,
    metadata: NameMap<'a>,
    /// The cached block name map of each function that a `blockaddress` references.
    block_maps: Mutex<FxHashMap<GlobalId, Arc<NameMap<'a>>>>,
    scratch_pool: Pool<Scratch<'a>>,
}

/// The source positions of the parts of a global that are parsed on demand.
#[derive(Clone, Copy, Default)]
struct ContentPositions {
    /// The start of a function's parameter list, or of an initialiser.
    start: Position,
    /// A function's opening brace, or the end of an initialiser.
    end: Position,
    personality: Position,
    prefix: Position,
    prologue: Position,
}

#[derive(Default)]
struct Scratch<'a> {
    builder: ir_builder::Scratch,
    names: LocalSymbolTable<'a>,
}

/// Parses the constructs that need no [`Body`]: types, attributes, headers and metadata.
struct Parser<'t, 'a> {
    lexer: Lexer<'a>,
    text: &'t TextReader<'a>,
    /// The pointee type of the last parsed type, if that is a typed pointer.
    pointee: Option<Type>,
    /// Set by each byte type `bN`, which is parsed as `iN`.
    has_parsed_byte_type: bool,
    /// The number of scalable vector types that were parsed as fixed ones. `None` where `vscale` is not fixed.
    fixed_vector_count: Option<u64>,
    /// The indices of the named types that were used by value before they were resolved.
    unresolved: Vec<u32>,
    warnings: Vec<Diagnostic>,
}

/// Parses constants and instructions.
struct BodyParser<'t, 'a> {
    parser: Parser<'t, 'a>,
    builder: Builder<'t>,
    names: &'t mut LocalSymbolTable<'a>,
    /// Set when a function is parsed only to number its blocks.
    ignores_block_addresses: bool,
}

/// Implements `Deref` and `DerefMut` from the parser `$outer` to its field `$field`.
macro_rules! impl_deref {
    ($outer:ident.$field:ident: $inner:ty) => {
        impl<'t, 'a> Deref for $outer<'t, 'a> {
            type Target = $inner;

            #[inline]
            fn deref(&self) -> &$inner {
                &self.$field
            }
        }

        impl DerefMut for $outer<'_, '_> {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.$field
            }
        }
    };
}

impl_deref!(Parser.lexer: Lexer<'a>);
impl_deref!(BodyParser.parser: Parser<'t, 'a>);

impl<'t, 'a> Parser<'t, 'a> {
    #[inline]
    fn get_type_checker(&self) -> TypeChecker<'t> {
        TypeChecker { types: &self.text.context.module.types, position: self.get_position() }
    }

    /// list := open (item ("," item)*)? close
    #[inline]
    fn parse_list<P: DerefMut<Target = Self>>(
        parser: &mut P,
        [open, close]: &[u8; 2],
        mut parse_item: impl FnMut(&mut P) -> Result<()>,
    ) -> Result<()> {
        parser.expect_punct(*open)?;
        if !parser.is_at_punct(*close) {
            parse_item(parser)?;
            while parser.consume_punct(b',') {
                parse_item(parser)?;
            }
        }
        if parser.consume_punct(*close) {
            Ok(())
        } else {
            Err(parser.create_expected_error(&format!("`,` or `{}`", char::from(*close))))
        }
    }

    fn for_each_item(&mut self, brackets: &[u8; 2], mut parse_item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        Self::parse_list(&mut &mut *self, brackets, |parser| parse_item(parser))
    }

    fn parse_parenthesized<T>(&mut self, parse_inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect_punct(b'(')?;
        let result = parse_inner(self)?;
        self.expect_punct(b')')?;
        Ok(result)
    }
}

impl BodyParser<'_, '_> {
    #[inline]
    fn for_each_item(&mut self, brackets: &[u8; 2], parse_item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        Parser::parse_list(self, brackets, parse_item)
    }
}

impl<'a> TextReader<'a> {
    fn create_parser(&self, position: Position) -> Parser<'_, 'a> {
        let lexer = Lexer::new(self.bytes, position);
        let (pointee, has_parsed_byte_type, unresolved, warnings) = Default::default();
        Parser { lexer, text: self, fixed_vector_count: None, pointee, has_parsed_byte_type, unresolved, warnings }
    }

    fn with_body_parser<R>(
        &self,
        owner: Option<GlobalId>,
        position: Position,
        body: &mut Body,
        callback: impl FnOnce(&mut BodyParser<'_, 'a>) -> Result<R>,
    ) -> Result<R> {
        self.scratch_pool.with_buffers(|Scratch { builder, names }| {
            let builder = Builder::new(&self.context, builder, body, owner);
            callback(&mut BodyParser {
                parser: self.create_parser(position),
                builder,
                names,
                ignores_block_addresses: false,
            })
        })
    }

    fn parse_contents<R>(
        &self,
        global: GlobalId,
        body: &mut Body,
        callback: impl FnOnce(&mut BodyParser<'_, 'a>, ContentPositions) -> Result<R>,
    ) -> Result<R> {
        let contents = self.contents[global];
        self.with_body_parser(Some(global), contents.start, body, |parser| callback(parser, contents))
            .map_err(|error| attach_global_name(&self.context.module.globals[global], error))
    }

    fn get_block_map(&self, function: GlobalId) -> Result<Arc<NameMap<'a>>> {
        let lock_cache = || self.block_maps.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(blocks) = lock_cache().get(&function) {
            return Ok(blocks.clone());
        }
        let blocks = self.parse_contents(function, &mut Body::default(), |parser, contents| {
            parser.ignores_block_addresses = true;
            parser.parse_function_body(contents)?;
            Ok(Arc::new(parser.names.build_block_map()))
        })?;
        lock_cache().insert(function, blocks.clone());
        Ok(blocks)
    }
}

impl Source for TextReader<'_> {
    fn read_body(&self, function: GlobalId, body: &mut Body) -> Result<()> {
        self.parse_contents(function, body, |parser, contents| parser.parse_function_body(contents))
    }

    fn read_initializer(&self, global: GlobalId, body: &mut Body) -> Result<Value> {
        self.parse_contents(global, body, |parser, contents| parser.parse_initializer(contents))
    }

    fn read_metadata<'s>(&'s self, id: MetadataId, node: &mut Node<'s>) -> Result<()> {
        let position = Position(id.as_u32());
        self.parse_canonical_location(position, node).map_or_else(|| self.create_parser(position).parse_node(node), Ok)
    }
}

impl Reader for TextReader<'_> {
    fn get_context_mut(&mut self) -> &mut Context {
        &mut self.context
    }
}
