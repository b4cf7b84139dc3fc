//! Parses a function body: its basic blocks and the names and numbers of its values.

use llc_ir::suggest::with_suggestion;
use llc_ir::{BlockId, Diagnostic, Position, Result, Type, Value};

use super::lexer::Token;
use super::names::{Name, NameMap};
use super::scan::create_redefinition_error;
use super::{BodyParser, ContentPositions};
use crate::ir_builder::LocalId;

/// Values and blocks share one namespace. This bit marks a symbol table entry as a label.
const LABEL_BIT: u32 = 1 << 31;

#[derive(Default)]
pub struct LocalSymbolTable<'a> {
    entries: NameMap<'a>,
    labels: Vec<Label<'a>>,
    next_number: u32,
}

struct Label<'a> {
    name: Name<'a>,
    block: Option<BlockId>,
    /// The position of the definition, or of the first use while the label is undefined.
    position: Position,
}

impl<'a> LocalSymbolTable<'a> {
    /// Builds the map from block name to block index.
    pub fn build_block_map(&self) -> NameMap<'a> {
        let mut blocks = NameMap::default();
        for label in &self.labels {
            blocks.get_or_insert(label.name.clone(), || label.block.map_or(0, BlockId::as_u32));
        }
        blocks
    }

    /// Returns the name of a definition: `explicit_name`, or the next number if that is `None`.
    #[inline]
    fn assign_name(&mut self, explicit_name: Option<Name<'a>>, position: Position) -> Result<Name<'a>> {
        let name = explicit_name.unwrap_or(Name::Number(self.next_number));
        if let Name::Number(number) = name {
            if number < self.next_number || number == u32::MAX {
                return Err(Diagnostic::new_invalid(
                    position,
                    format!("expected local number {} or higher, found {number}", self.next_number),
                )
                .with_help(
                    "unnamed parameters, blocks (including the entry block) and results are numbered in ascending order",
                ));
            }
            self.next_number = number + 1;
        }
        Ok(name)
    }

    #[inline]
    fn get_or_create_label(&mut self, name: Name<'a>, position: Position) -> Result<BlockId> {
        let entry = self.entries.get_or_insert(name.clone(), || {
            self.labels.push(Label { name, block: None, position });
            LABEL_BIT | (self.labels.len() as u32 - 1)
        });
        if entry & LABEL_BIT == 0 {
            return Err(Diagnostic::new_invalid(position, "expected a block name, found a value name"));
        }
        Ok(BlockId::from_u32(entry & !LABEL_BIT))
    }
}

impl<'a> BodyParser<'_, 'a> {
    /// body := "{" (label? instruction+)+ uselistorder* "}"
    pub fn parse_function_body(&mut self, contents: ContentPositions) -> Result<()> {
        self.names.entries.clear();
        self.names.labels.clear();
        self.names.next_number = 0;
        self.builder.start_block();
        self.define_parameters()?;
        self.builder.body.prefix = self.parse_constant_at(contents.prefix)?;
        self.builder.body.prologue = self.parse_constant_at(contents.prologue)?;
        self.builder.body.personality = self.parse_constant_at(contents.personality)?;
        self.warnings.clear(); // These warnings were already reported when the header was parsed.
        self.fixed_vector_count = self.builder.can_fix_vscale().then_some(0);
        self.seek_to_offset(contents.end.0 as usize + 1);
        if self.is_at_punct(b'}') {
            return Err(self.create_error("a function body requires at least one block"));
        }
        self.parse_block(BlockId::ENTRY)?;
        while !self.is_at_punct(b'}') {
            if self.get_keyword().starts_with(b"uselistorder") {
                while !self.consume_punct(b',') {
                    self.skip_token_tree()?;
                }
                self.skip_group(b'{')?;
            } else {
                let block = self.builder.start_block();
                self.parse_block(block)?;
            }
        }
        self.check_undefined_names()?;
        self.builder.body.warnings.append(&mut self.parser.warnings);
        let labels = &self.names.labels;
        self.builder.finish_function(|label| labels[label.as_u32() as usize].block.expect("every label is defined"))
    }

    fn parse_constant_at(&mut self, position: Position) -> Result<Option<Value>> {
        let Some(offset) = position.get_offset() else { return Ok(None) };
        self.seek_to_offset(offset);
        self.parse_typed_constant().map(Some)
    }

    fn define_parameters(&mut self) -> Result<()> {
        let mut params = self.builder.get_function().params.iter();
        self.for_each_item(b"()", |parser| {
            let Some(param) = params.next() else { return parser.skip_token_tree() };
            // The type and attributes were already parsed with the header.
            parser.skip_token_tree()?;
            while !matches!(parser.token, Token::Local | Token::Punct(b',' | b')')) {
                parser.skip_token_tree()?;
            }
            parser.builder.position = parser.get_position();
            let name = (parser.token == Token::Local).then(|| parser.get_name());
            parser.consume_if(name.is_some());
            let value = parser.builder.add_parameter(param.ty);
            parser.define_local(name, value)
        })
    }

    fn parse_block(&mut self, block: BlockId) -> Result<()> {
        let position = self.get_position();
        let explicit_name = (self.token == Token::Label).then(|| self.get_name());
        self.consume_if(explicit_name.is_some());
        let name = self.names.assign_name(explicit_name, position)?;
        let label = self.names.get_or_create_label(name, position)?;
        let label = &mut self.names.labels[label.as_u32() as usize];
        if label.block.replace(block).is_some() {
            return Err(create_redefinition_error(&format!("%{}", label.name), position, label.position));
        }
        label.position = position;
        while !self.builder.is_terminated() {
            self.parse_statement()?;
        }
        Ok(())
    }

    /// statement := debug-record | (local "=")? instruction ("," attachment)*
    #[inline]
    fn parse_statement(&mut self) -> Result<()> {
        let position = self.get_position();
        let name = match self.token {
            Token::Local => {
                let name = self.get_name();
                self.advance_token();
                self.expect_punct(b'=')?;
                Some(name)
            }
            Token::DebugRecord => return self.parse_debug_record(),
            Token::Label | Token::Punct(b'}') => {
                return Err(self
                    .create_error("the preceding block does not end in a terminator")
                    .with_help("end it with `br`, `ret`, `switch` or `unreachable`: blocks do not fall through"));
            }
            _ => None,
        };
        self.builder.start_instruction(position);
        match (self.parse_instruction()?, name) {
            (Some(value), name) => self.define_local(name, value)?,
            (None, None) => {}
            (None, Some(_)) => {
                return Err(self.builder.create_error("an instruction without a result cannot have a name"));
            }
        }
        while self.consume_punct(b',') {
            self.parse_instruction_attachment()?;
        }
        Ok(())
    }

    #[inline]
    fn define_local(&mut self, name: Option<Name<'a>>, value: Value) -> Result<()> {
        let position = self.builder.position;
        let name = self.names.assign_name(name, position)?;
        if self.builder.needs_value_names() {
            self.builder.set_name(value, name.to_string().as_bytes());
        }
        let id = self.get_or_create_local(name, position)?;
        if let Some(first_position) = self.builder.get_definition_position(id) {
            return Err(create_redefinition_error(
                &format!("%{}", self.text.create_parser(position).get_name()),
                position,
                first_position,
            )
            .with_help("an SSA value is assigned once; use a new name, or store the variable in an `alloca`"));
        }
        self.builder.define_local(id, value, position)
    }

    #[inline]
    fn get_or_create_local(&mut self, name: Name<'a>, position: Position) -> Result<LocalId> {
        let entry = self.names.entries.get_or_insert(name, || self.builder.create_local());
        if entry & LABEL_BIT != 0 {
            let label_position = self.names.labels[(entry & !LABEL_BIT) as usize].position;
            return Err(Diagnostic::new_invalid(position, "expected a value name, found a block name")
                .with_label(label_position, "used as a block here"));
        }
        Ok(entry)
    }

    /// Consumes the current token, which must be a `Token::Local`.
    #[inline]
    pub fn parse_local(&mut self) -> Result<(LocalId, Position)> {
        let position = self.get_position();
        let id = self.get_or_create_local(self.get_name(), position)?;
        self.advance_token();
        Ok((id, position))
    }

    /// value := local | constant
    pub fn parse_value(&mut self, ty: Type) -> Result<Value> {
        if self.token != Token::Local {
            return self.parse_constant(ty);
        }
        let (id, position) = self.parse_local()?;
        self.builder.use_local(id, ty, position)
    }

    pub fn parse_typed_value(&mut self) -> Result<Value> {
        let ty = self.parse_type()?;
        self.parse_value(ty)
    }

    /// Parses a block name and returns its label id.
    pub fn parse_label(&mut self) -> Result<BlockId> {
        self.require_token(Token::Local, "the name of a block").map_err(|error| self.add_name_hint(error))?;
        let label = self.names.get_or_create_label(self.parser.get_name(), self.parser.get_position())?;
        self.advance_token();
        Ok(label)
    }

    /// target := "label" local
    pub fn parse_branch_target(&mut self) -> Result<BlockId> {
        self.expect_keyword("label")?;
        self.parse_label()
    }

    fn check_undefined_names(&self) -> Result<()> {
        let label = self.names.labels.iter().find(|label| label.block.is_none()).map(|label| (label.position, true));
        let value = self.builder.find_undefined_local().map(|(_, position)| (position, false));
        let Some((position, is_label)) = label.into_iter().chain(value).min() else { return Ok(()) };
        let is_defined = |entry: u32| match entry & LABEL_BIT {
            0 => !is_label && self.builder.get_definition_position(entry).is_some(),
            _ => is_label && self.names.labels[(entry & !LABEL_BIT) as usize].block.is_some(),
        };
        let candidates = self.names.entries.iter_names().filter(|entry| is_defined(entry.1)).map(|entry| entry.0);
        let use_parser = self.text.create_parser(position);
        let error = use_parser.create_error(format!(
            "undefined {} {}",
            if is_label { "block" } else { "value" },
            use_parser.quote_token()
        ));
        Err(with_suggestion(error, "%", use_parser.get_name().get_text(), candidates))
    }
}
