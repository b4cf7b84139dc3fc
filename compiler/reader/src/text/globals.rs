//! Parses the headers of variables, functions, aliases and ifuncs.

use llc_ir::suggest::with_suggestion;
use llc_ir::{
    ComdatId, Diagnostic, DllStorage, Function, Global, GlobalKind, Linkage, Param, Position, Result, TlsModel, Type,
    Variable, Visibility,
};

use super::attributes::AttributePosition;
use super::lexer::Token;
use super::names::Name;
use super::{ContentPositions, Parser};
use crate::context::parse_attachment_kind;
use crate::keywords::CODE_MODELS;

pub struct Header<'a> {
    pub name: Name<'a>,
    pub global: Global,
    pub contents: ContentPositions,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Parser<'_, 'a> {
    pub fn parse_header(mut self, source_size: u32) -> Result<Header<'a>> {
        let mut global = Global::new(Box::default(), self.get_position(), GlobalKind::IFunc);
        let mut contents = ContentPositions::default();
        global.source_size = source_size;
        let name = if self.token == Token::Global {
            self.parse_data_header(&mut global, &mut contents)?
        } else {
            self.parse_function_header(&mut global, &mut contents)?
        };
        Ok(Header { name, global, contents, warnings: self.warnings })
    }

    fn parse_global_name(&mut self, global: &mut Global) -> Result<Name<'a>> {
        self.require_token(Token::Global, "the name of the function")?;
        let name = self.get_name();
        (global.name, global.position) = (name.get_text().into(), self.get_position());
        self.advance_token();
        Ok(name)
    }

    /// scope := linkage? ("dso_local" | "dso_preemptable")? visibility? dll-storage?
    ///
    /// Returns whether the linkage is explicit.
    fn parse_linkage_and_visibility(&mut self, global: &mut Global) -> bool {
        let linkage = self.consume_mapped_keyword(|keyword| {
            Some(match keyword {
                b"private" => Linkage::Private,
                b"internal" => Linkage::Internal,
                b"available_externally" => Linkage::AvailableExternally,
                b"linkonce" => Linkage::LinkOnce,
                b"linkonce_odr" => Linkage::LinkOnceOdr,
                b"weak" => Linkage::Weak,
                b"weak_odr" => Linkage::WeakOdr,
                b"common" => Linkage::Common,
                b"appending" => Linkage::Appending,
                b"extern_weak" => Linkage::ExternWeak,
                b"external" => Linkage::External,
                _ => return None,
            })
        });
        global.linkage = linkage.unwrap_or_default();
        global.dso_local = !self.consume_keyword("dso_preemptable") && self.consume_keyword("dso_local");
        let visibilities =
            [("default", Visibility::Default), ("hidden", Visibility::Hidden), ("protected", Visibility::Protected)];
        global.visibility = self.consume_one_of(visibilities).unwrap_or_default();
        global.dll_storage = self
            .consume_one_of([("dllimport", DllStorage::Import), ("dllexport", DllStorage::Export)])
            .unwrap_or_default();
        linkage.is_some()
    }

    #[inline]
    fn consume_one_of<T, const N: usize>(&mut self, choices: [(&str, T); N]) -> Option<T> {
        self.consume_mapped_keyword(|keyword| {
            choices.into_iter().find(|choice| choice.0.as_bytes() == keyword).map(|choice| choice.1)
        })
    }

    fn parse_unnamed_addr(&mut self, global: &mut Global) {
        global.local_unnamed_addr = self.consume_keyword("local_unnamed_addr");
        global.unnamed_addr = !global.local_unnamed_addr && self.consume_keyword("unnamed_addr");
    }

    fn parse_thread_local(&mut self) -> Result<Option<TlsModel>> {
        if !self.consume_keyword("thread_local") {
            return Ok(None);
        }
        if !self.is_at_punct(b'(') {
            return Ok(Some(TlsModel::GeneralDynamic));
        }
        self.parse_parenthesized(|parser| {
            use TlsModel::*;
            let model = parser.consume_one_of([
                ("localdynamic", LocalDynamic),
                ("initialexec", InitialExec),
                ("localexec", LocalExec),
            ]);
            model.map(Some).ok_or_else(|| parser.create_expected_error("`localdynamic`, `initialexec` or `localexec`"))
        })
    }

    /// data := global "=" scope thread-local? unnamed-addr? (variable | indirect) ("," property)*
    fn parse_data_header(&mut self, global: &mut Global, contents: &mut ContentPositions) -> Result<Name<'a>> {
        let name = self.parse_global_name(global)?;
        self.expect_punct(b'=')?;
        let has_linkage = self.parse_linkage_and_visibility(global);
        global.thread_local = self.parse_thread_local()?;
        self.parse_unnamed_addr(global);
        if matches!(self.get_keyword(), b"alias" | b"ifunc") {
            self.parse_indirect_symbol(global, contents)?;
        } else {
            global.is_definition = !(has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak));
            self.parse_variable(global, contents)?;
        }
        while self.consume_punct(b',') {
            self.parse_data_property(global)?;
        }
        global.attributes = self.parse_attributes(AttributePosition::Function)?.into_function_attributes();
        self.expect_entity_end()?;
        Ok(name)
    }

    /// variable := addrspace? "externally_initialized"? ("global" | "constant") type constant?
    fn parse_variable(&mut self, global: &mut Global, contents: &mut ContentPositions) -> Result<()> {
        global.address_space = self.parse_address_space()?.and_then(Type::get_address_space).unwrap_or(0);
        let externally_initialized = self.consume_keyword("externally_initialized");
        let Some(constant) = self.consume_one_of([("global", false), ("constant", true)]) else {
            let candidates = ["global", "constant", "private", "internal", "external", "unnamed_addr", "thread_local"];
            return Err(with_suggestion(
                self.create_expected_error("`global` or `constant`"),
                "",
                self.get_keyword(),
                candidates,
            ));
        };
        let value_type = self.parse_type()?;
        if global.is_definition {
            contents.start = self.get_position();
            if self.is_at_entity() || self.is_at_punct(b',') {
                let error = self.with_previous_line_label(self.create_expected_error("a constant"));
                return Err(
                    error.with_help("add an initialiser such as `zeroinitializer`, or declare the variable `external`")
                );
            }
            self.skip_constant()?;
            contents.end = self.get_position();
        }
        let variable =
            Variable { value_type, constant, externally_initialized, sanitize_memtag: false, code_model: None };
        global.kind = GlobalKind::Variable(variable);
        Ok(())
    }

    /// indirect := ("alias" | "ifunc") type "," type? constant
    fn parse_indirect_symbol(&mut self, global: &mut Global, contents: &mut ContentPositions) -> Result<()> {
        let is_alias = self.get_keyword() == b"alias";
        self.advance_token();
        let value_type = self.parse_type()?;
        global.kind = if is_alias { GlobalKind::Alias { value_type } } else { GlobalKind::IFunc };
        self.expect_punct(b',')?;
        let (position, ty) = (self.get_position(), self.parse_aliasee_type()?);
        let create_non_pointer_error =
            || Diagnostic::new_invalid(position, "the target of an alias or an ifunc must have a pointer type");
        global.address_space = ty.get_address_space().ok_or_else(create_non_pointer_error)?;
        contents.start = self.get_position();
        self.skip_constant()?;
        contents.end = self.get_position();
        Ok(())
    }

    /// Parses the type of an aliasee. A constant expression has no leading type, so the type is read from its operands.
    fn parse_aliasee_type(&mut self) -> Result<Type> {
        let is_cast = matches!(self.get_keyword(), b"bitcast" | b"addrspacecast" | b"inttoptr");
        if !is_cast && self.get_keyword() != b"getelementptr" {
            return self.parse_type();
        }
        let mut lookahead = self.text.create_parser(self.get_position());
        while lookahead.token == Token::Keyword {
            if lookahead.consume_keyword("inrange") || lookahead.token == Token::Keyword {
                lookahead.skip_token_tree()?;
            }
        }
        lookahead.expect_punct(b'(')?;
        lookahead.skip_type()?;
        if is_cast {
            lookahead.skip_constant()?;
            lookahead.expect_keyword("to")?;
        } else {
            lookahead.expect_punct(b',')?;
        }
        lookahead.parse_type()
    }

    fn parse_data_property(&mut self, global: &mut Global) -> Result<()> {
        if self.parse_placement(global)? || self.parse_global_attachment(global)? {
            return Ok(());
        }
        let GlobalKind::Variable(variable) = &mut global.kind else {
            return Err(self.create_expected_error("`partition`"));
        };
        if self.consume_keyword("code_model") {
            let (position, name) = (self.get_position(), self.parse_string()?);
            let model = CODE_MODELS.iter().find(|model| model.0.as_bytes() == &*name);
            variable.code_model = Some(
                model
                    .ok_or_else(|| {
                        Diagnostic::new_invalid(
                            position,
                            format!("unknown code model `{}`", String::from_utf8_lossy(&name)),
                        )
                    })?
                    .1,
            );
        } else if self.consume_keyword("sanitize_memtag") {
            variable.sanitize_memtag = true;
        } else {
            let is_hint = matches!(
                self.get_keyword(),
                b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit"
            );
            if !self.consume_if(is_hint) {
                let error = self.create_expected_error("a property of a variable, such as `align` or `section`");
                return Err(with_suggestion(
                    error,
                    "",
                    self.get_keyword(),
                    ["align", "section", "comdat", "partition"],
                ));
            }
        }
        Ok(())
    }

    /// placement := "section" string | "partition" string | "comdat" ("(" comdat ")")? | "align" number
    fn parse_placement(&mut self, global: &mut Global) -> Result<bool> {
        let non_empty = |name: std::borrow::Cow<[u8]>| (!name.is_empty()).then(|| name.into());
        if self.consume_keyword("align") {
            global.align = Some(self.parse_alignment()?);
        } else if self.get_keyword() == b"comdat" {
            global.comdat = Some(self.parse_comdat_reference(&global.name)?);
        } else if self.consume_keyword("section") {
            global.section = non_empty(self.parse_string()?);
        } else if self.consume_keyword("partition") {
            global.partition = non_empty(self.parse_string()?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn parse_comdat_reference(&mut self, global_name: &[u8]) -> Result<ComdatId> {
        let (mut position, mut name) = (self.get_position(), Name::Text(global_name.into()));
        self.advance_token();
        if self.consume_punct(b'(') {
            self.require_token(Token::Comdat, "the name of a comdat")?;
            (position, name) = (self.get_position(), Name::Text(self.get_unescaped_name()));
            self.advance_token();
            self.expect_punct(b')')?;
        }
        let names = &self.text.comdat_names;
        names.get(&name).map(ComdatId::from_u32).ok_or_else(|| {
            let error = Diagnostic::new_invalid(position, format!("undefined comdat `${name}`"));
            with_suggestion(error, "$", name.get_text(), names.iter_names().map(|entry| entry.0))
        })
    }

    fn parse_global_attachment(&mut self, global: &mut Global) -> Result<bool> {
        if self.token != Token::MetadataName {
            return Ok(false);
        }
        let kind = parse_attachment_kind(&self.get_text()[1..]);
        self.advance_token();
        let node = self.parse_node_reference()?;
        global.attachments.extend(kind.map(|kind| (kind, node)));
        Ok(true)
    }

    /// function := ("define" | "declare" attachment*) scope convention? attribute* type global parameters
    ///     unnamed-addr? addrspace? attribute* placement* prefalign? ("gc" string)? constant-property* attachment*
    fn parse_function_header(&mut self, global: &mut Global, contents: &mut ContentPositions) -> Result<Name<'a>> {
        global.is_definition = self.get_keyword() == b"define";
        self.advance_token();
        while !global.is_definition && self.parse_global_attachment(global)? {}
        self.parse_linkage_and_visibility(global);
        let convention = self.parse_calling_convention()?;
        let attributes = self.parse_value_attributes(None)?;
        let (checker, result) = (self.get_type_checker(), Param { ty: self.parse_type()?, attributes });
        checker.check_result_type(result.ty)?;
        let name = self.parse_global_name(global)?;
        contents.start = self.get_position();
        let mut params = smallvec::SmallVec::<Param, 8>::new();
        let variadic = self.parse_parameters(|parser, param| {
            params.push(param);
            parser.lexer.consume_if(parser.token == Token::Local);
            Ok(())
        })?;
        self.parse_unnamed_addr(global);
        let address_space = self.parse_address_space()?.and_then(Type::get_address_space);
        global.address_space = address_space.unwrap_or(0);
        let attributes = self.parse_attributes(AttributePosition::Function)?;
        global.align = attributes.value.align;
        global.attributes = attributes.into_function_attributes();
        while self.parse_placement(global)? {}
        if self.consume_keyword("prefalign") {
            global.align = global.align.max(Some(self.parse_parenthesized(Self::parse_alignment)?));
        }
        let gc = if self.consume_keyword("gc") { Some(self.parse_utf8_string()?) } else { None };
        contents.prefix = self.skip_constant_property("prefix")?;
        contents.prologue = self.skip_constant_property("prologue")?;
        contents.personality = self.skip_constant_property("personality")?;
        global.kind = GlobalKind::Function(Function { convention, result, params: params[..].into(), variadic, gc });
        if global.is_definition {
            while self.parse_global_attachment(global)? {}
            self.require_token(Token::Punct(b'{'), "`{`")?;
            contents.end = self.get_position();
        } else {
            self.expect_entity_end()?;
        }
        Ok(name)
    }

    /// parameters := "(" (param local? | "..."),* ")"
    ///
    /// Calls `on_parameter` at the position of each optional parameter name. Returns whether the function is variadic.
    fn parse_parameters(&mut self, mut on_parameter: impl FnMut(&mut Self, Param) -> Result<()>) -> Result<bool> {
        let mut variadic = false;
        self.for_each_item(b"()", |parser| {
            if parser.consume_ellipsis(&mut variadic)? {
                return Ok(());
            }
            let (checker, param) = (parser.get_type_checker(), parser.parse_param(false)?);
            checker.check_param_type(param.ty)?;
            on_parameter(parser, param)
        })?;
        Ok(variadic)
    }

    fn skip_constant_property(&mut self, keyword: &str) -> Result<Position> {
        if !self.consume_keyword(keyword) {
            return Ok(Position::NONE);
        }
        let position = self.get_position();
        self.skip_type()?;
        self.skip_constant()?;
        Ok(position)
    }
}
