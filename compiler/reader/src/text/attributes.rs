//! Parses attributes and calling conventions.

use std::sync::LazyLock;

use llc_ir::suggest::find_typo_correction;
use llc_ir::{Align, Convention, Diagnostic, Param, ParamAttributes, Result, Type};
use rustc_hash::FxHashSet;

use super::Parser;
use super::lexer::Token;
use super::opcodes::parse_opcode;
use crate::attributes::{ATTRIBUTE_NAMES, Attribute, AttributeSet, parse_attribute_name};
use crate::types::decode_alignment;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AttributePosition {
    /// A parameter, an argument or a result.
    Value,
    Function,
    /// The function attributes of a call site. Only the flags are retained.
    Call,
    Group,
}

impl Parser<'_, '_> {
    /// param := type attribute*
    ///
    /// If `keeps_pointee` is set, the pointee type of a typed pointer is recorded as an implicit `elementtype`.
    #[inline]
    pub fn parse_param(&mut self, keeps_pointee: bool) -> Result<Param> {
        let ty = self.parse_type()?;
        let pointee = self.pointee;
        let mut attributes = self.parse_value_attributes(Some(ty))?;
        if pointee.is_some() && attributes.pointee.is_none() {
            use llc_ir::ParamFlags as Flags;
            let is_typed = attributes.flags.intersects(Flags::BY_VAL | Flags::STRUCT_RET | Flags::IN_ALLOCA);
            attributes.pointee = pointee.filter(|_| is_typed || keeps_pointee);
        }
        Ok(Param { ty, attributes })
    }

    /// `ty` is `None` for a return value, whose type follows its attributes.
    #[inline]
    pub fn parse_value_attributes(&mut self, ty: Option<Type>) -> Result<ParamAttributes> {
        if !matches!(self.token, Token::Keyword | Token::String) {
            return Ok(ParamAttributes::default());
        }
        Ok(self.parse_attribute_list(AttributePosition::Value, ty)?.value)
    }

    #[inline]
    pub fn parse_attributes(&mut self, attribute_position: AttributePosition) -> Result<AttributeSet> {
        self.parse_attribute_list(attribute_position, None)
    }

    fn parse_attribute_list(
        &mut self,
        attribute_position: AttributePosition,
        ty: Option<Type>,
    ) -> Result<AttributeSet> {
        let (mut set, mut strings) = (AttributeSet::default(), Vec::new());
        loop {
            match self.token {
                Token::Keyword => match parse_attribute_name(self.get_text()) {
                    Some(attribute) => self.parse_attribute(attribute, attribute_position, ty, &mut set)?,
                    None if self.skip_unknown_attribute(attribute_position)? => {}
                    None => break,
                },
                Token::String => {
                    let key = self.parse_utf8_string()?;
                    strings.push((key, if self.consume_punct(b'=') { self.parse_utf8_string()? } else { "".into() }));
                }
                Token::AttributeGroup
                    if matches!(attribute_position, AttributePosition::Function | AttributePosition::Call) =>
                {
                    // An undefined attribute group is ignored, as in LLVM.
                    let index = u32::try_from(self.number)
                        .ok()
                        .and_then(|number| self.text.group_numbers.get_by_number(number));
                    match index.map(|index| &self.text.groups[index as usize]) {
                        Some(group) if attribute_position == AttributePosition::Call => set.flags |= group.flags,
                        Some(group) => set.merge_attributes(group),
                        None => {}
                    }
                    self.advance_token();
                }
                _ => break,
            }
        }
        if !strings.is_empty() {
            set.add_string_attributes(strings.into());
        }
        Ok(set)
    }

    #[inline]
    fn parse_attribute(
        &mut self,
        attribute: Attribute,
        attribute_position: AttributePosition,
        ty: Option<Type>,
        set: &mut AttributeSet,
    ) -> Result<()> {
        let name = self.get_text();
        match (attribute, attribute_position) {
            (Attribute::OnFunction(_) | Attribute::Memory | Attribute::VScaleRange, AttributePosition::Value) => {
                return Err(
                    self.create_error(format!("the attribute {} applies only to functions", self.quote_token()))
                );
            }
            (
                Attribute::OnValue(_) | Attribute::Typed(_),
                AttributePosition::Function | AttributePosition::Call | AttributePosition::Group,
            ) if name != b"preallocated" => {
                return Err(
                    self.create_error(format!("the attribute {} does not apply to functions", self.quote_token()))
                );
            }
            _ => self.advance_token(),
        }
        set.add_attribute(attribute);
        match attribute {
            Attribute::Align => set.value.align = Some(self.parse_alignment_argument()?),
            Attribute::StackAlign => set.value.stack_align = Some(self.parse_alignment_argument()?),
            Attribute::Typed(_) if self.is_at_punct(b'(') => {
                set.value.pointee = Some(self.parse_parenthesized(Self::parse_type)?)
            }
            Attribute::VScaleRange => {
                let mut bounds = Vec::new();
                self.for_each_item(b"()", |parser| parser.parse_u64().map(|bound| bounds.push(bound)))?;
                set.set_min_vscale(bounds.first().copied().unwrap_or(1));
            }
            Attribute::Memory => self.parse_memory_effects(set)?,
            _ => self.parse_hint_arguments(name, ty)?,
        }
        Ok(())
    }

    fn parse_alignment_argument(&mut self) -> Result<Align> {
        if self.is_at_punct(b'(') {
            return self.parse_parenthesized(Self::parse_alignment);
        }
        self.consume_punct(b'=');
        self.parse_alignment()
    }

    #[inline]
    pub fn parse_alignment(&mut self) -> Result<Align> {
        let position = self.get_position();
        decode_alignment(self.parse_u64()?, position)
    }

    /// memory := "(" ((location ":")? access),* ")"
    fn parse_memory_effects(&mut self, set: &mut AttributeSet) -> Result<()> {
        let (mut reads, mut writes, mut accesses_other_memory) = (false, false, false);
        self.for_each_item(b"()", |parser| {
            let is_argument_memory = parser.get_text().strip_suffix(b":").unwrap_or(parser.get_text()) == b"argmem";
            parser.skip_qualifier();
            let access =
                parser.expect_mapped_keyword("`none`, `read`, `write` or `readwrite`", |keyword| match keyword {
                    b"none" => Some((false, false)),
                    b"read" => Some((true, false)),
                    b"write" => Some((false, true)),
                    b"readwrite" => Some((true, true)),
                    _ => None,
                })?;
            (reads, writes) = (reads | access.0, writes | access.1);
            accesses_other_memory |= !is_argument_memory && (access.0 || access.1);
            Ok(())
        })?;
        set.set_memory_effects(reads, writes, accesses_other_memory);
        Ok(())
    }

    /// Skips a `keyword:` qualifier, with or without whitespace before the colon.
    fn skip_qualifier(&mut self) {
        if self.lexer.consume_if(self.token == Token::Keyword && self.peek_byte() == b':') || self.token == Token::Label
        {
            self.advance_token();
        }
    }

    /// Validates and discards the arguments of the optimisation hint `name`.
    #[inline]
    fn parse_hint_arguments(&mut self, name: &[u8], ty: Option<Type>) -> Result<()> {
        match name {
            b"dereferenceable" | b"dereferenceable_or_null" => {
                self.parse_parenthesized(|parser| parser.parse_u64()).map(drop)
            }
            b"allocsize" => self.for_each_item(b"()", |parser| parser.parse_u64().map(drop)),
            b"captures" => self.parse_captures(),
            b"range" => self.parse_parenthesized(|parser| parser.parse_range(ty)),
            b"initializes" => self.parse_initialized_ranges(),
            b"denormal_fpenv" => self.for_each_item(b"()", Self::parse_denormal_modes),
            b"allockind" | b"nofpclass" | b"byref" => self.skip_group(b'('),
            b"uwtable" | b"dead_on_return" if self.is_at_punct(b'(') => self.skip_token_tree(),
            _ => Ok(()),
        }
    }

    /// denormal-modes := "float:"? mode ("|" mode)?
    fn parse_denormal_modes(&mut self) -> Result<()> {
        self.skip_qualifier();
        let is_known =
            |keyword: &[u8]| matches!(keyword, b"ieee" | b"preservesign" | b"positivezero" | b"dynamic").then_some(());
        let expect_mode = |parser: &mut Self| parser.expect_mapped_keyword("a denormal mode such as `ieee`", is_known);
        expect_mode(self)?;
        if self.consume_punct(b'|') { expect_mode(self) } else { Ok(()) }
    }

    fn parse_captures(&mut self) -> Result<()> {
        self.expect_punct(b'(')?;
        loop {
            self.skip_qualifier();
            let is_known = |keyword: &[u8]| {
                matches!(keyword, b"none" | b"address" | b"address_is_null" | b"provenance" | b"read_provenance")
                    .then_some(())
            };
            self.expect_mapped_keyword("a capture component such as `none` or `address`", is_known)?;
            if !self.consume_punct(b',') {
                return self.expect_punct(b')');
            }
        }
    }

    /// range := type integer "," integer
    fn parse_range(&mut self, ty: Option<Type>) -> Result<()> {
        let (checker, range_type) = (self.get_type_checker(), self.parse_type()?);
        if !range_type.is_int() || ty.is_some_and(|ty| checker.types.get_lane_type(ty) != range_type) {
            return Err(Diagnostic::new_invalid(checker.position, "a `range` must have the integer type of its value"));
        }
        self.parse_bounds().map(drop)
    }

    fn parse_initialized_ranges(&mut self) -> Result<()> {
        self.for_each_item(b"()", |parser| parser.parse_parenthesized(Self::parse_bounds).map(drop))
    }

    /// bounds := integer "," integer
    pub fn parse_bounds(&mut self) -> Result<()> {
        for separator in [Some(b','), None] {
            if !self.lexer.consume_if(matches!(self.token, Token::Integer | Token::BigInteger)) {
                return Err(self.create_expected_error("an integer"));
            }
            separator.map_or(Ok(()), |separator| self.expect_punct(separator))?;
        }
        Ok(())
    }

    /// Skips an unknown keyword with a warning, because each LLVM release adds hint attributes. Returns whether it was
    /// skipped.
    fn skip_unknown_attribute(&mut self, attribute_position: AttributePosition) -> Result<bool> {
        let keyword = self.get_text();
        let may_be_next_instruction = || {
            matches!(attribute_position, AttributePosition::Function | AttributePosition::Call)
                && self.is_at_line_start()
        };
        if keyword.len() < 3
            || is_keyword(keyword)
            || may_be_next_instruction()
            || find_calling_convention(keyword).is_some()
        {
            return Ok(false);
        }
        // A misspelt keyword such as `zeroext` or `internal` must be an error.
        let conventions = Convention::KEYWORDS.iter().map(|entry| entry.0);
        if let Some(correction) =
            find_typo_correction(keyword, ATTRIBUTE_NAMES.split(' ').chain(KEYWORDS.split(' ')).chain(conventions))
        {
            return Err(self
                .create_error(format!("unknown keyword {}", self.quote_token()))
                .with_help(format!("did you mean `{correction}`?")));
        }
        let warning =
            Diagnostic::new_warning(self.get_position(), format!("ignoring unknown attribute {}", self.quote_token()));
        let mut lookahead = self.lexer.clone();
        lookahead.advance_token();
        if lookahead.is_at_punct(b'(') {
            lookahead.skip_token_tree()?;
        }
        // If a function name follows, the keyword is in the return type position and must be reported as an invalid
        // type.
        if attribute_position == AttributePosition::Value
            && lookahead.token == Token::Global
            && lookahead.peek_byte() == b'('
        {
            return Ok(false);
        }
        self.lexer = lookahead;
        self.warnings.push(*warning);
        Ok(true)
    }

    /// group := "attributes" "#"number "=" "{" attribute* "}"
    pub fn parse_attribute_group(&mut self) -> Result<(u32, AttributeSet)> {
        self.advance_token();
        let number = u32::try_from(self.number).ok().filter(|_| self.token == Token::AttributeGroup);
        let number = number.ok_or_else(|| self.create_expected_error("an attribute group number such as `#0`"))?;
        self.advance_token();
        self.expect_punct(b'=')?;
        self.expect_punct(b'{')?;
        let set = self.parse_attributes(AttributePosition::Group)?;
        self.expect_punct(b'}')?;
        self.expect_entity_end()?;
        Ok((number, set))
    }

    #[inline]
    pub fn parse_calling_convention(&mut self) -> Result<Convention> {
        if self.consume_keyword("cc") {
            return Ok(Convention(self.parse_u32()?));
        }
        Ok(self.consume_mapped_keyword(find_calling_convention).unwrap_or_default())
    }
}

#[inline]
fn find_calling_convention(keyword: &[u8]) -> Option<Convention> {
    match keyword {
        b"void" | b"noundef" => None,
        [b'c', b'c', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
            str::from_utf8(digits).ok()?.parse().ok().map(Convention)
        }
        _ => Convention::KEYWORDS.iter().find(|entry| entry.0.as_bytes() == keyword).map(|entry| entry.1),
    }
}

/// The keywords that are not attributes, calling conventions or opcodes.
const KEYWORDS: &str = "acq_rel acquire addrspace afn alias appending arcp asm atomic attributes \
    available_externally bfloat blockaddress catch cleanup comdat common constant contract datalayout declare \
    default define deplibs disjoint distinct dllexport dllimport double dso_local dso_local_equivalent \
    dso_preemptable exact extern_weak external false fast filter float fp128 global half hidden ifunc inbounds \
    inrange internal label linkonce linkonce_odr local_unnamed_addr metadata module monotonic ninf nnan nneg no_cfi \
    none nsw nsz null nusw nuw oeq oge ogt ole olt one opaque ord partition personality poison ppc_fp128 prefalign prefix \
    private prologue protected ptr ptrauth reassoc release samesign section seq_cst sge sgt sle slt source_filename \
    splat target thread_local token triple true type ueq uge ugt ule ult undef une unnamed_addr uno unordered unwind \
    uselistorder uselistorder_bb void volatile weak weak_odr x86_amx x86_fp80 x86_mmx zeroinitializer";

/// Whether `keyword` is an opcode, a hexadecimal literal or one of `KEYWORDS`.
#[inline]
fn is_keyword(keyword: &[u8]) -> bool {
    static KEYWORD_SET: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| KEYWORDS.split(' ').map(str::as_bytes).collect());
    matches!(keyword, b"void" | [b'u' | b's' | b'f', b'0', b'x', ..])
        || parse_opcode(keyword).is_some()
        || KEYWORD_SET.contains(keyword)
}
