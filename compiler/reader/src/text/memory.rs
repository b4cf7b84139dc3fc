//! Parses memory instructions.

use llc_ir::{Align, NodeFlags, Ordering, Result, RmwOp, Type, Value};

use super::BodyParser;
use crate::ir_builder::Builder;
use crate::keywords::RMW_OPS;

impl BodyParser<'_, '_> {
    /// alloca := "inalloca"? "swifterror"? type ("," typed-value)? ("," "align" number)? ("," addrspace)?
    pub fn parse_alloca(&mut self) -> Result<Value> {
        self.consume_keyword("inalloca");
        let flags = if self.consume_keyword("swifterror") { NodeFlags::SWIFT_ERROR } else { NodeFlags::empty() };
        let element = self.parse_type()?;
        let (mut count, mut align, mut ty) = (None, None, None);
        while ty.is_none() && self.consume_operand_comma() {
            if align.is_none() && self.consume_keyword("align") {
                align = Some(self.parse_alignment()?);
            } else if self.get_keyword() == b"addrspace" {
                ty = self.parse_address_space()?;
            } else if count.is_none() && align.is_none() {
                count = Some(self.parse_typed_value()?);
            } else {
                return Err(self.create_expected_error("`addrspace` or metadata"));
            }
        }
        let count = count.unwrap_or_else(|| self.builder.build_word(Type::I32, 1));
        self.builder.build_alloca(element, count, align, ty.unwrap_or(Type::PTR), flags)
    }

    #[inline]
    fn parse_optional_alignment(&mut self) -> Result<Option<Align>> {
        if !self.consume_operand_comma() {
            return Ok(None);
        }
        self.expect_keyword("align")?;
        self.parse_alignment().map(Some)
    }

    /// scope := ("syncscope" "(" string ")")?
    fn parse_single_thread_scope(&mut self) -> Result<bool> {
        Ok(self.consume_keyword("syncscope")
            && *self.parser.parse_parenthesized(|parser| parser.parse_string())? == *b"singlethread")
    }

    fn parse_ordering(&mut self) -> Result<Ordering> {
        self.expect_mapped_keyword("an ordering such as `seq_cst`", |keyword| match keyword {
            b"unordered" => Some(Ordering::Unordered),
            b"monotonic" => Some(Ordering::Monotonic),
            b"acquire" => Some(Ordering::Acquire),
            b"release" => Some(Ordering::Release),
            b"acq_rel" => Some(Ordering::AcqRel),
            b"seq_cst" => Some(Ordering::SeqCst),
            _ => None,
        })
    }

    #[inline]
    fn parse_scope_and_ordering(&mut self, is_atomic: bool) -> Result<Ordering> {
        if !is_atomic {
            return Ok(Ordering::NotAtomic);
        }
        self.parse_single_thread_scope()?;
        self.parse_ordering()
    }

    /// load := "atomic"? "volatile"? type "," typed-value (scope ordering)? ("," "align" number)?
    pub fn parse_load(&mut self) -> Result<Value> {
        let (is_atomic, volatile) = (self.consume_keyword("atomic"), self.consume_keyword("volatile"));
        let (ty, address) = (self.parse_pointee_type()?, self.parse_typed_value()?);
        let (ordering, align) = (self.parse_scope_and_ordering(is_atomic)?, self.parse_optional_alignment()?);
        let access = self.builder.build_access(address, ty, align, volatile, ordering)?;
        self.builder.build_load(ty, address, access)
    }

    /// store := "atomic"? "volatile"? typed-value "," typed-value (scope ordering)? ("," "align" number)?
    pub fn parse_store(&mut self) -> Result<()> {
        let (is_atomic, volatile) = (self.consume_keyword("atomic"), self.consume_keyword("volatile"));
        let [value, address] = self.parse_operands::<false, 2>()?;
        let (ordering, align) = (self.parse_scope_and_ordering(is_atomic)?, self.parse_optional_alignment()?);
        let is_reversed =
            |builder: &Builder| builder.get_type(value).is_pointer() && !builder.get_type(address).is_pointer();
        let access = self
            .builder
            .build_access(address, self.builder.get_type(value), align, volatile, ordering)
            .map_err(|error| {
                error.with_optional_help(
                    is_reversed(&self.builder).then_some("the value operand precedes the pointer operand"),
                )
            })?;
        self.builder.build_store(address, value, access)
    }

    /// fence := scope ordering
    pub fn parse_fence(&mut self) -> Result<()> {
        let (single_thread, ordering) = (self.parse_single_thread_scope()?, self.parse_ordering()?);
        self.builder.build_fence(ordering, single_thread)
    }

    /// va_arg := typed-value "," type
    pub fn parse_va_arg(&mut self) -> Result<Value> {
        let va_list = self.parse_typed_value()?;
        self.expect_punct(b',')?;
        let ty = self.parse_type()?;
        self.builder.build_va_arg(va_list, ty)
    }

    /// cmpxchg := "weak"? "volatile"? typed-value "," typed-value "," typed-value scope ordering ordering align?
    pub fn parse_cmpxchg(&mut self) -> Result<Value> {
        self.consume_keyword("weak");
        let (volatile, operands) = (self.consume_keyword("volatile"), self.parse_operands::<false, 3>()?);
        let (success, failure, align) =
            (self.parse_scope_and_ordering(true)?, self.parse_ordering()?, self.parse_optional_alignment()?);
        let access =
            self.builder.build_access(operands[0], self.builder.get_type(operands[1]), align, volatile, success)?;
        self.builder.build_cmpxchg(operands, access, failure)
    }

    /// atomicrmw := "volatile"? "elementwise"? operation typed-value "," typed-value scope ordering align?
    pub fn parse_atomicrmw(&mut self) -> Result<Value> {
        let (volatile, is_elementwise) = (self.consume_keyword("volatile"), self.consume_keyword("elementwise"));
        let op = self.expect_mapped_keyword("an operation such as `add` or `xchg`", parse_rmw_op)?;
        let [address, value] = self.parse_operands::<false, 2>()?;
        let (ordering, align) = (self.parse_scope_and_ordering(true)?, self.parse_optional_alignment()?);
        let access = self.builder.build_access(address, self.builder.get_type(value), align, volatile, ordering)?;
        let build = if is_elementwise { Builder::build_elementwise_rmw } else { Builder::build_atomic_rmw };
        build(&mut self.builder, op, address, value, access)
    }
}

fn parse_rmw_op(keyword: &[u8]) -> Option<RmwOp> {
    RMW_OPS.iter().find(|entry| entry.0.as_bytes() == keyword).map(|entry| entry.1)
}
