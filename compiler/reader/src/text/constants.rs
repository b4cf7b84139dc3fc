//! Parses constants and constant expressions, including those removed from later LLVM releases.

use llc_ir::suggest::with_suggestion;
use llc_ir::{Compound, Diagnostic, GlobalId, Position, Result, Type, Value};
use smallvec::SmallVec;

use super::escapes::append_unescaped;
use super::lexer::Token;
use super::opcodes::{Opcode, parse_opcode};
use super::{BodyParser, ContentPositions};
use crate::ir_builder::{ArrayBuilder, Constant};

impl BodyParser<'_, '_> {
    pub fn parse_initializer(&mut self, contents: ContentPositions) -> Result<Value> {
        let value = self.parse_constant(self.builder.get_initializer_type())?;
        if self.get_position() != contents.end {
            return Err(self.create_expected_error("the end of the initialiser"));
        }
        self.builder.finish_initializer(value)
    }

    pub fn parse_typed_constant(&mut self) -> Result<Value> {
        let ty = self.parse_type()?;
        self.parse_constant(ty)
    }

    #[inline]
    pub fn parse_constant(&mut self, ty: Type) -> Result<Value> {
        let outer_state = self.builder.enter_constant(self.get_position())?;
        let constant = self.parse_lazy_constant(ty)?;
        let value = self.builder.materialise_constant(ty, constant);
        self.builder.leave_constant(outer_state);
        Ok(value)
    }

    #[inline]
    fn parse_lazy_constant(&mut self, ty: Type) -> Result<Constant> {
        match self.token {
            Token::Integer | Token::BigInteger => self.parse_integer(ty),
            Token::Float | Token::HexFloat => self.parse_float(ty),
            _ => self.parse_non_numeric_constant(ty),
        }
    }

    fn parse_non_numeric_constant(&mut self, ty: Type) -> Result<Constant> {
        let position = self.get_position();
        let constant = match self.get_keyword() {
            b"null" if ty.is_pointer() => self.builder.build_zero(ty)?,
            b"none" if ty == Type::TOKEN => self.builder.build_zero(ty)?,
            keyword @ (b"true" | b"false") if ty == Type::I1 => Constant::Word((keyword == b"true").into()),
            b"null" | b"none" | b"true" | b"false" => {
                return Err(self.create_constant_type_error(&self.quote_token(), ty));
            }
            b"zeroinitializer" => self.builder.build_zero(ty)?,
            b"undef" | b"poison" => Constant::Node(self.builder.build_undef(ty)?),
            [b'u' | b's', b'0', b'x', ..] => return self.parse_integer(ty),
            [b'f', b'0', b'x', ..] => return self.parse_float(ty),
            _ => {
                let value = self.parse_compound_constant(ty)?;
                self.check_constant_type(self.builder.get_type(value), ty, position)?;
                return Ok(Constant::Node(value));
            }
        };
        self.advance_token();
        Ok(constant)
    }

    #[inline]
    fn check_constant_type(&self, found: Type, expected: Type, position: Position) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        let (found, expected) = (self.builder.types.display_type(found), self.builder.types.display_type(expected));
        Err(Diagnostic::new_invalid(position, format!("expected a constant of type `{expected}`, found `{found}`")))
    }

    #[cold]
    pub fn create_constant_type_error(&self, description: &str, ty: Type) -> Box<Diagnostic> {
        if self.get_type_checker().find_unsupported_type(ty).is_some() {
            return self.get_type_checker().create_unsized_error(ty);
        }
        let error =
            self.create_error(format!("{description} cannot have type `{}`", self.builder.types.display_type(ty)));
        match self.token {
            Token::Integer if ty.as_float().is_some() => {
                error.with_help(format!("write `{}.0`", String::from_utf8_lossy(self.get_text())))
            }
            Token::Integer if ty.is_pointer() && self.number == 0 => error.with_help("write `null`"),
            _ => error,
        }
    }

    fn parse_compound_constant(&mut self, ty: Type) -> Result<Value> {
        match (self.token, self.get_keyword()) {
            (Token::Global, _) => {
                let global = self.parse_global_reference()?;
                self.builder.build_global_address(global)
            }
            (Token::Punct(b'['), _) => self.parse_array_constant(ty),
            (Token::Punct(b'{' | b'<'), _) => self.parse_struct_or_vector(ty),
            (Token::Local, _) => {
                Err(self.create_error(format!("a constant cannot use the local value {}", self.quote_token())))
            }
            (_, b"c") => {
                self.advance_token();
                let start = self.builder.body.byte_pool.len();
                append_unescaped(self.parser.parse_raw_string()?, &mut self.builder.body.byte_pool);
                self.builder.build_string(ty, start)
            }
            (_, b"splat") => {
                self.advance_token();
                self.expect_punct(b'(')?;
                let lane = self.parse_typed_constant()?;
                self.expect_punct(b')')?;
                self.builder.build_splat(ty, lane)
            }
            (_, b"blockaddress") => self.parse_block_address(),
            (_, keyword @ (b"dso_local_equivalent" | b"no_cfi")) => {
                self.advance_token();
                let global = self.parse_global_reference()?;
                if keyword == b"no_cfi" {
                    self.builder.build_global_address(global)
                } else {
                    self.builder.build_dso_local_equivalent(global)
                }
            }
            (_, b"ptrauth") => Err(self.builder.create_unsupported_error("the constant `ptrauth`")),
            (_, keyword) => match parse_opcode(keyword) {
                Some(Opcode::Pure(operation)) => {
                    self.advance_token();
                    self.parse_operation::<true>(operation)
                }
                _ => {
                    let candidates = ["null", "undef", "poison", "zeroinitializer", "true", "false", "getelementptr"];
                    Err(self.add_value_hint(with_suggestion(
                        self.create_expected_error("a value"),
                        "",
                        keyword,
                        candidates,
                    )))
                }
            },
        }
    }

    pub fn find_declared_global(&self) -> Option<GlobalId> {
        self.text.global_names.get(&self.get_name()).map(GlobalId::from_u32)
    }

    fn parse_global_reference(&mut self) -> Result<GlobalId> {
        self.require_token(Token::Global, "the name of a global")?;
        let global = self.find_declared_global().ok_or_else(|| self.create_undefined_global_error())?;
        self.advance_token();
        Ok(global)
    }

    #[cold]
    pub fn create_undefined_global_error(&self) -> Box<Diagnostic> {
        let error = self.create_error(format!("undefined global {}", self.quote_token()));
        with_suggestion(
            error,
            "@",
            self.get_name().get_text(),
            self.text.global_names.iter_names().map(|entry| entry.0),
        )
    }

    /// Parses the type of an aggregate member and checks that it equals `expected`.
    #[inline]
    fn expect_member_type(&mut self, expected: Type) -> Result<()> {
        let (position, found) = (self.get_position(), self.parse_type()?);
        self.check_constant_type(found, expected, position)
    }

    fn parse_array_constant(&mut self, ty: Type) -> Result<Value> {
        let Some(&Compound::Array { element, .. }) = self.builder.types.get_compound(ty) else {
            return Err(self.create_constant_type_error("an array", ty));
        };
        self.builder.get_type_rules().require_sized_type(ty)?;
        let mut array = ArrayBuilder::new(&self.builder, ty, element);
        self.for_each_item(b"[]", |parser| {
            parser.expect_member_type(element)?;
            let outer_state = parser.builder.enter_constant(parser.get_position())?;
            let constant = parser.parse_lazy_constant(element)?;
            array.push(&mut parser.builder, constant);
            parser.builder.leave_constant(outer_state);
            Ok(())
        })?;
        if array.is_empty() && self.builder.types.get_member_count(ty) == 0 {
            return self.builder.build_undef(ty); // LLVM parses `[]` as `undef`.
        }
        array.finish_array(&mut self.builder)
    }

    fn parse_struct_or_vector(&mut self, ty: Type) -> Result<Value> {
        let is_vector = self.is_at_punct(b'<') && self.peek_byte() != b'{';
        let is_packed = self.is_at_punct(b'<') && !is_vector;
        match self.builder.types.get_compound(ty) {
            Some(Compound::Vector { .. }) if is_vector => {}
            Some(Compound::Struct { packed, .. }) if !is_vector && *packed == is_packed => {}
            _ if is_vector => return Err(self.create_constant_type_error("a vector", ty)),
            _ => {
                return Err(self.create_constant_type_error(
                    if is_packed { "a packed struct" } else { "a struct that is not packed" },
                    ty,
                ));
            }
        }
        self.consume_if(is_packed);
        let mut members = SmallVec::<Value, 8>::new();
        self.for_each_item(if is_vector { b"<>" } else { b"{}" }, |parser| {
            let expected = parser.builder.get_member_type(ty, members.len())?;
            parser.expect_member_type(expected)?;
            members.push(parser.parse_constant(expected)?);
            Ok(())
        })?;
        if is_packed {
            self.expect_punct(b'>')?;
        }
        self.builder.build_aggregate(ty, &members)
    }

    /// blockaddress := "blockaddress" "(" global "," local ")"
    fn parse_block_address(&mut self) -> Result<Value> {
        self.advance_token();
        self.expect_punct(b'(')?;
        let function = self.parse_global_reference()?;
        self.builder.require_defined_function(function)?;
        self.expect_punct(b',')?;
        self.require_token(Token::Local, "the name of a block")?;
        let block = if self.ignores_block_addresses {
            Some(0)
        } else {
            self.text.get_block_map(function)?.get(&self.get_name())
        };
        let block = block
            .ok_or_else(|| self.create_error(format!("undefined block {} in `blockaddress`", self.quote_token())))?;
        self.advance_token();
        self.expect_punct(b')')?;
        Ok(self.builder.build_block_address(function, block))
    }
}
