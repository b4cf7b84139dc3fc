//! Parses metadata nodes. The id of a node is its byte offset in the input.

use llc_ir::fold::sign_extend;
use llc_ir::metadata::{Field, Kind, Node, Operand};
use llc_ir::{Body, MetadataId, Position, Result};

use super::debug_keywords::get_debug_keyword_value;
use super::lexer::{Lexer, Token};
use super::{Parser, TextReader};
use crate::metadata::{
    SUBPROGRAM_IS_DEFINITION, SUBPROGRAM_IS_LOCAL, SUBPROGRAM_IS_OPTIMIZED, add_field, convert_constant_to_operand,
    reset_node,
};

impl Lexer<'_> {
    #[inline]
    pub fn is_at_node(&self) -> bool {
        matches!(self.token, Token::MetadataNumber | Token::MetadataName | Token::Punct(b'!'))
    }

    #[inline]
    pub fn skip_inline_node(&mut self) -> Result<MetadataId> {
        let id = MetadataId::from_u32(self.get_position().0);
        let open = match self.token {
            Token::MetadataName => b'(',
            Token::Punct(b'!') => b'{',
            _ => return Err(self.create_expected_error("a metadata node")),
        };
        self.advance_token();
        self.skip_group(open)?;
        Ok(id)
    }
}

impl TextReader<'_> {
    /// Fast path that parses a `DILocation` in LLVM's printed form without the lexer; nearly every instruction has one.
    /// Returns `None` for any other form.
    pub fn parse_canonical_location(&self, position: Position, node: &mut Node) -> Option<()> {
        let mut rest = &self.bytes[position.get_offset()?..];
        let line = parse_prefixed_number(&mut rest, b"!DILocation(line: ")?;
        let column = parse_prefixed_number(&mut rest, b", column: ").unwrap_or(0);
        let scope = self.metadata.get_by_number(parse_prefixed_number(&mut rest, b", scope: !")?)?;
        let inlined_at = match rest {
            [b')', ..] => None,
            _ => Some(self.metadata.get_by_number(parse_prefixed_number(&mut rest, b", inlinedAt: !")?)?),
        };
        rest.strip_prefix(b")")?;
        reset_node(node, Kind::Location, position);
        node.fields.push((Field::Line, Operand::Int(line.into())));
        node.fields.push((Field::Column, Operand::Int(column.into())));
        node.fields.push((Field::Scope, Operand::Node(MetadataId::from_u32(scope))));
        node.fields.extend(inlined_at.map(|id| (Field::InlinedAt, Operand::Node(MetadataId::from_u32(id)))));
        Some(())
    }
}

#[inline]
fn parse_prefixed_number<const N: usize>(text: &mut &[u8], prefix: &[u8; N]) -> Option<u32> {
    let rest = text.strip_prefix(prefix).filter(|rest| rest.first().is_some_and(u8::is_ascii_digit))?;
    let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    let number =
        digits.iter().try_fold(0u32, |number, digit| number.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    *text = rest;
    Some(number)
}

impl<'a> Parser<'_, 'a> {
    /// reference := "!"number | node
    #[inline]
    pub fn parse_node_reference(&mut self) -> Result<MetadataId> {
        if self.token != Token::MetadataNumber {
            return self.skip_inline_node();
        }
        let id = self.text.metadata.get_by_number(self.number as u32);
        let id = id.ok_or_else(|| self.create_error(format!("undefined metadata {}", self.quote_token())))?;
        self.advance_token();
        Ok(MetadataId::from_u32(id))
    }

    /// node := "!" "{" operands "}" | "!"kind "(" (label operand),* ")"
    pub fn parse_node<'n>(&mut self, node: &mut Node<'n>) -> Result<()>
    where
        'a: 'n,
    {
        let kind = if self.is_at_punct(b'!') { Some(Kind::Tuple) } else { Kind::from_keyword(&self.get_text()[1..]) };
        let kind =
            kind.ok_or_else(|| self.create_error(format!("unknown metadata node kind {}", self.quote_token())))?;
        reset_node(node, kind, self.get_position());
        self.advance_token();
        if let Kind::Tuple | Kind::Expression = kind {
            let brackets = if kind == Kind::Tuple { b"{}" } else { b"()" };
            return self.for_each_item(brackets, |parser| {
                parser.parse_metadata_operand().map(|operand| node.elements.push(operand))
            });
        }
        let mut virtuality = 0;
        self.for_each_item(b"()", |parser| {
            parser.require_token(Token::Label, "the name of a field")?;
            let name = parser.get_unescaped_name();
            parser.advance_token();
            match Field::from_keyword(&name) {
                Some(field) => add_field(node, field, parser.parse_metadata_operand()?),
                None if *name == *b"virtuality" => virtuality = parser.parse_debug_number()?,
                None => {
                    while !parser.is_at_punct(b',') && !parser.is_at_punct(b')') {
                        parser.skip_token_tree()?;
                    }
                }
            }
            Ok(())
        })?;
        add_default_fields(node, virtuality);
        Ok(())
    }

    fn parse_metadata_operand(&mut self) -> Result<Operand<'a>> {
        if self.is_at_punct(b'!') && self.peek_byte() == b'"' {
            self.advance_token();
        }
        match (self.token, self.get_keyword()) {
            (Token::String, _) => self.parse_string().map(Operand::String),
            _ if self.is_at_node() => self.parse_node_reference().map(Operand::Node),
            (_, b"null") => {
                self.advance_token();
                Ok(Operand::Null)
            }
            (Token::Integer | Token::BigInteger, _) | (_, b"true" | b"false" | [b'A'..=b'Z', ..]) => {
                self.parse_debug_number().map(Operand::Int)
            }
            _ => self.parse_metadata_constant(),
        }
    }

    /// number := (integer | keyword) ("|" number)?
    fn parse_debug_number(&mut self) -> Result<i128> {
        let mut number = 0;
        loop {
            let part = match self.token {
                Token::Integer => Some(if self.is_negative() { -i128::from(self.number) } else { self.number.into() }),
                Token::BigInteger => {
                    self.parse_token_text().or_else(|| self.parse_token_text::<u128>().map(u128::cast_signed))
                }
                _ => get_debug_keyword_value(self.get_keyword()).map(i128::from),
            };
            number |= part.ok_or_else(|| self.create_expected_error("a number or a known keyword"))?;
            self.advance_token();
            if !self.consume_punct(b'|') {
                return Ok(number);
            }
        }
    }

    fn parse_metadata_constant(&mut self) -> Result<Operand<'a>> {
        let (position, ty) = (self.get_position(), self.parse_type()?);
        if let (Some(width @ ..=128), Token::Integer) = (ty.get_int_width(), self.token) {
            return Ok(Operand::Int(sign_extend(self.parse_debug_number()? as u128, width)));
        }
        if self.get_type_checker().find_unsupported_type(ty).is_some() {
            return self.skip_constant().map(|()| Operand::Other);
        }
        self.text.with_body_parser(None, position, &mut Body::default(), |parser| {
            parser.ignores_block_addresses = true;
            let value = parser.parse_typed_constant()?;
            self.lexer = parser.lexer.clone();
            Ok(convert_constant_to_operand(parser.builder.body, value))
        })
    }
}

/// Adds the fields that are optional in text but always present in bitcode, and upgrades legacy subprogram fields to
/// `spFlags`.
fn add_default_fields(node: &mut Node, virtuality: i128) {
    let (field, default) = match node.kind {
        Kind::BasicType | Kind::FixedPointType => (Field::Tag, gimli::DW_TAG_base_type.0.into()),
        Kind::StringType => (Field::Tag, gimli::DW_TAG_string_type.0.into()),
        Kind::TemplateValueParameter => (Field::Tag, gimli::DW_TAG_template_value_parameter.0.into()),
        Kind::MacroFile => (Field::Type, gimli::DW_MACRO_start_file.0.into()),
        Kind::GlobalVariable => (Field::IsDefinition, 1),
        Kind::Subprogram => {
            let get_flag = |field, default, bit| if node.get(field).as_int().unwrap_or(default) != 0 { bit } else { 0 };
            let flags = get_flag(Field::IsLocal, 0, SUBPROGRAM_IS_LOCAL)
                | get_flag(Field::IsDefinition, 1, SUBPROGRAM_IS_DEFINITION)
                | get_flag(Field::IsOptimized, 0, SUBPROGRAM_IS_OPTIMIZED);
            node.fields.retain(|entry| !matches!(entry.0, Field::IsLocal | Field::IsDefinition | Field::IsOptimized));
            (Field::SpFlags, flags | virtuality)
        }
        _ => return,
    };
    if *node.get(field) == Operand::Null {
        node.fields.push((field, Operand::Int(default)));
    }
}
