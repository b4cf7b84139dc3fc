//! Parses types. A typed pointer (`i32*`) is parsed as `ptr`, and a byte type (`b8`) as an integer.

use llc_ir::suggest::with_suggestion;
use llc_ir::{Diagnostic, Float, Result, Type};
use smallvec::SmallVec;

use super::Parser;
use super::lexer::Token;
use crate::limits;

pub type TypeList = SmallVec<Type, 16>;

impl Parser<'_, '_> {
    /// type := base ("*" | "addrspace" "(" number ")" "*" | "(" parameters ")")*
    #[inline]
    pub fn parse_type(&mut self) -> Result<Type> {
        self.parse_nested_type(0)
    }

    #[inline]
    fn parse_nested_type(&mut self, depth: u64) -> Result<Type> {
        let unresolved_count = self.unresolved.len();
        self.pointee = None;
        let ty = match self.token {
            Token::IntType => {
                let ty = self.get_type_checker().get_integer_type(self.number)?;
                self.has_parsed_byte_type |= self.bytes[self.start] == b'b';
                self.advance_token();
                ty
            }
            Token::PointerType => {
                self.advance_token();
                self.parse_address_space()?.unwrap_or(Type::PTR)
            }
            _ => self.parse_base_type(depth)?,
        };
        if matches!(self.token, Token::Punct(b'*' | b'(')) || self.get_keyword() == b"addrspace" {
            return self.parse_type_suffixes(ty, depth, unresolved_count);
        }
        Ok(ty)
    }

    fn parse_type_suffixes(&mut self, mut ty: Type, depth: u64, unresolved_count: usize) -> Result<Type> {
        loop {
            if self.is_at_punct(b'(') {
                ty = self.parse_function_type(ty, depth + 1)?;
                self.pointee = None;
            } else if self.is_at_punct(b'*') || self.get_keyword() == b"addrspace" {
                if ty == Type::VOID || ty == Type::LABEL {
                    return Err(self
                        .create_error("pointers to `void` or `label` are invalid")
                        .with_help("write `ptr`"));
                }
                self.pointee = Some(ty);
                ty = self.parse_address_space()?.unwrap_or(Type::PTR);
                self.expect_punct(b'*')?;
                self.unresolved.truncate(unresolved_count);
            } else {
                return Ok(ty);
            }
        }
    }

    /// Parses `("addrspace" "(" number ")")?` and returns the pointer type of that address space.
    #[inline]
    pub fn parse_address_space(&mut self) -> Result<Option<Type>> {
        if self.consume_keyword("addrspace") {
            self.parse_parenthesized(Self::parse_address_space_id).map(Some)
        } else {
            Ok(None)
        }
    }

    fn parse_address_space_id(&mut self) -> Result<Type> {
        let checker = self.get_type_checker();
        // The alloca, global and program address spaces are 0 on every target.
        if self.lexer.consume_if(matches!(self.get_text(), b"\"A\"" | b"\"G\"" | b"\"P\"")) {
            return Ok(Type::PTR);
        }
        checker.get_pointer_type(self.parse_u64()?)
    }

    fn parse_base_type(&mut self, depth: u64) -> Result<Type> {
        let checker = self.get_type_checker();
        limits::MAX_NESTING_DEPTH.check_value(depth, checker.position)?;
        let ty = match self.token {
            Token::Local => return self.parse_named_type(),
            Token::Keyword => return self.parse_keyword_type(),
            Token::Punct(b'<') if self.peek_byte() != b'{' => {
                self.advance_token();
                let scalable = self.consume_keyword("vscale");
                if scalable {
                    self.expect_keyword("x")?;
                }
                let (lane_count, element) = self.parse_count_and_element(depth, b'>')?;
                self.fixed_vector_count = self.fixed_vector_count.map(|count| count + u64::from(scalable));
                checker.get_vector_type(element, lane_count, scalable && self.fixed_vector_count.is_none())?
            }
            Token::Punct(b'[') => {
                self.advance_token();
                let (length, element) = self.parse_count_and_element(depth, b']')?;
                checker.get_array_type(element, length)?
            }
            Token::Punct(b'{' | b'<') => {
                let (fields, packed) = self.parse_struct_fields(depth)?;
                checker.get_struct_type(None, &fields, packed)?
            }
            _ => return Err(self.create_expected_type_error()),
        };
        self.pointee = None;
        Ok(ty)
    }

    /// count-and-element := number "x" type close
    fn parse_count_and_element(&mut self, depth: u64, close: u8) -> Result<(u64, Type)> {
        let count = self.parse_u64()?;
        self.expect_keyword("x")?;
        let element = self.parse_nested_type(depth + 1)?;
        self.expect_punct(close)?;
        Ok((count, element))
    }

    /// fields := "{" types "}" | "<" "{" types "}" ">"
    fn parse_struct_fields(&mut self, depth: u64) -> Result<(TypeList, bool)> {
        let (mut fields, packed) = (TypeList::new(), self.consume_punct(b'<'));
        self.for_each_item(b"{}", |parser| parser.parse_nested_type(depth + 1).map(|field| fields.push(field)))?;
        if packed {
            self.expect_punct(b'>')?;
        }
        Ok((fields, packed))
    }

    fn parse_function_type(&mut self, result: Type, depth: u64) -> Result<Type> {
        let checker = self.get_type_checker();
        limits::MAX_NESTING_DEPTH.check_value(depth, checker.position)?;
        let (mut params, mut variadic) = (TypeList::new(), false);
        self.for_each_item(b"()", |parser| {
            if !parser.consume_ellipsis(&mut variadic)? {
                params.push(parser.parse_nested_type(depth)?);
            }
            Ok(())
        })?;
        checker.get_function_type(result, &params, variadic)
    }

    /// Consumes the optional `...` that ends a parameter list, and sets `variadic` accordingly.
    #[inline]
    pub fn consume_ellipsis(&mut self, variadic: &mut bool) -> Result<bool> {
        *variadic = self.lexer.consume_if(self.token == Token::Ellipsis);
        if *variadic && !self.is_at_punct(b')') {
            Err(self.create_expected_error("`)` after `...`"))
        } else {
            Ok(*variadic)
        }
    }

    fn parse_keyword_type(&mut self) -> Result<Type> {
        let checker = self.get_type_checker();
        let ty = match self.get_keyword() {
            b"void" => Type::VOID,
            b"double" => Type::DOUBLE,
            b"float" => Type::FLOAT,
            b"label" => Type::LABEL,
            b"metadata" => Type::METADATA,
            b"token" => Type::TOKEN,
            b"half" => Type::get_float(Float::Half),
            b"bfloat" => Type::get_float(Float::BFloat),
            b"x86_fp80" => Type::get_float(Float::X87),
            b"fp128" => Type::get_float(Float::Quad),
            b"x86_mmx" => checker.get_mmx_type(),
            b"ppc_fp128" => checker.get_unsupported_type("ppc_fp128"),
            b"x86_amx" => checker.get_unsupported_type("x86_amx"),
            b"target" => {
                self.advance_token();
                let mut argument_lexer = self.lexer.clone();
                self.skip_group(b'(')?;
                argument_lexer.advance_token();
                return Ok(checker.get_target_extension_type(&argument_lexer.parse_string()?));
            }
            _ => return Err(self.create_expected_type_error()),
        };
        self.advance_token();
        Ok(ty)
    }

    fn parse_named_type(&mut self) -> Result<Type> {
        let name = self.get_name();
        let Some(index) = self.text.type_names.get(&name) else { return Err(self.create_undefined_type_error()) };
        self.advance_token();
        Ok(self.text.named_types[index as usize].unwrap_or_else(|| {
            self.unresolved.push(index);
            Type::I8
        }))
    }

    #[cold]
    fn create_expected_type_error(&self) -> Box<Diagnostic> {
        let candidates = ["void", "double", "float", "label", "half", "bfloat", "x86_fp80", "fp128", "ptr"];
        self.add_type_hint(with_suggestion(
            self.with_previous_line_label(self.create_expected_error("a type")),
            "",
            self.get_keyword(),
            candidates,
        ))
    }

    #[cold]
    fn create_undefined_type_error(&self) -> Box<Diagnostic> {
        let error = self.create_error(format!("expected a type, found undefined type name {}", self.quote_token()));
        let error = error.with_help("if this is a value, write its type before it");
        with_suggestion(error, "%", self.get_name().get_text(), self.text.type_names.iter_names().map(|entry| entry.0))
    }

    /// definition := local "=" "type" ("opaque" | fields | type)
    ///
    /// Returns `None` if the type contains unresolved named types.
    pub fn parse_type_definition(&mut self) -> Result<Option<Type>> {
        let (checker, name) = (self.get_type_checker(), self.get_name().to_string());
        self.advance_token();
        self.expect_punct(b'=')?;
        if !self.consume_keyword("type") {
            return Err(self
                .create_expected_error("`type`")
                .with_help("an instruction is valid only inside a function"));
        }
        let ty = if self.consume_keyword("opaque") {
            checker.get_opaque_struct_type(&name)
        } else if self.is_at_punct(b'{') || self.is_at_punct(b'<') && self.peek_byte() == b'{' {
            let (fields, packed) = self.parse_struct_fields(0)?;
            if !self.unresolved.is_empty() {
                return Ok(None);
            }
            checker.get_struct_type(Some(&name), &fields, packed)?
        } else {
            self.parse_type()?
        };
        self.expect_entity_end()?;
        Ok(self.unresolved.is_empty().then_some(ty))
    }
}
