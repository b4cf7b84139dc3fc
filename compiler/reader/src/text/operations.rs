//! Parses pure instructions and constant expressions, which share a grammar.

use llc_ir::{BinaryOp, CastOp, Diagnostic, NodeFlags, Result, Type, Value};
use smallvec::SmallVec;

use super::BodyParser;
use super::lexer::Token;
use super::opcodes::Operation;
use crate::keywords::parse_float_predicate;

impl BodyParser<'_, '_> {
    /// Parses the tokens after the opcode. If `IS_CONSTANT` is set, the operands are parenthesised and each has a type.
    pub fn parse_operation<const IS_CONSTANT: bool>(&mut self, operation: Operation) -> Result<Value> {
        let flags = self.parse_operation_flags(operation)?;
        let integer_condition = match operation {
            Operation::ICmp => Some(self.parse_predicate(['s', 'u'], crate::keywords::parse_int_predicate)?),
            _ => None,
        };
        let float_condition = match operation {
            Operation::FCmp => Some(self.parse_predicate(['o', 'u'], parse_float_predicate)?),
            _ => None,
        };
        if IS_CONSTANT {
            self.expect_punct(b'(')?;
        }
        let value = match operation {
            Operation::GetElementPtr => self.parse_getelementptr::<IS_CONSTANT>()?,
            Operation::Binary(_) | Operation::ICmp | Operation::FCmp => {
                let lhs = self.parse_operand::<IS_CONSTANT>()?;
                self.expect_punct(b',')?;
                let rhs = if IS_CONSTANT {
                    self.parse_typed_constant()?
                } else {
                    self.parse_value(self.builder.get_type(lhs))?
                };
                match (operation, integer_condition, float_condition) {
                    (Operation::Binary(op), ..) => self.builder.build_binary(op, lhs, rhs, flags)?,
                    (_, Some(predicate), _) => self.builder.build_icmp(predicate, lhs, rhs)?,
                    (.., predicate) => {
                        self.builder.build_fcmp(predicate.expect("`fcmp` has a predicate"), lhs, rhs, flags)?
                    }
                }
            }
            Operation::Cast(op) => {
                let is_within_byte_cast = std::mem::take(&mut self.has_parsed_byte_type);
                let value = self.parse_operand::<IS_CONSTANT>()?;
                self.expect_keyword("to")?;
                let ty = self.parse_type()?;
                let is_byte_cast = op == CastOp::BitCast && self.has_parsed_byte_type;
                self.has_parsed_byte_type |= is_within_byte_cast;
                if is_byte_cast {
                    self.builder.build_byte_cast(value, ty)?
                } else {
                    self.builder.build_cast(op, value, ty, flags)?
                }
            }
            Operation::FNeg => {
                self.parse_operand::<IS_CONSTANT>().and_then(|value| self.builder.build_fneg(value, flags))?
            }
            Operation::Select => {
                let [condition, if_true, if_false] = self.parse_operands::<IS_CONSTANT, 3>()?;
                self.builder.build_select(condition, if_true, if_false, flags)?
            }
            Operation::ExtractElement => {
                let [vector, index] = self.parse_operands::<IS_CONSTANT, 2>()?;
                self.builder.build_extract_element(vector, index)?
            }
            Operation::InsertElement => {
                let [vector, lane, index] = self.parse_operands::<IS_CONSTANT, 3>()?;
                self.builder.build_insert_element(vector, lane, index)?
            }
            Operation::Shuffle => {
                let [first, second, mask] = self.parse_operands::<IS_CONSTANT, 3>()?;
                self.builder.build_shuffle(first, second, mask)?
            }
            Operation::ExtractValue => {
                let (aggregate, indices) = (self.parse_operand::<IS_CONSTANT>()?, self.parse_index_list()?);
                self.builder.build_extract_value(aggregate, &indices)?
            }
            Operation::InsertValue => {
                let ([aggregate, member], indices) =
                    (self.parse_operands::<IS_CONSTANT, 2>()?, self.parse_index_list()?);
                self.builder.build_insert_value(aggregate, member, &indices)?
            }
        };
        if IS_CONSTANT {
            self.expect_punct(b')')?;
        }
        Ok(value)
    }

    #[inline]
    fn parse_predicate<T>(&mut self, prefixes: [char; 2], lookup: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        self.consume_mapped_keyword(lookup).ok_or_else(|| {
            self.add_predicate_hint(
                self.create_expected_error(&format!("a comparison predicate such as `{}lt`", prefixes[0])),
                prefixes,
            )
        })
    }

    #[inline]
    fn parse_operand<const IS_CONSTANT: bool>(&mut self) -> Result<Value> {
        if IS_CONSTANT { self.parse_typed_constant() } else { self.parse_typed_value() }
    }

    pub fn parse_operands<const IS_CONSTANT: bool, const N: usize>(&mut self) -> Result<[Value; N]> {
        let mut values = [self.parse_operand::<IS_CONSTANT>()?; N];
        for value in &mut values[1..] {
            self.expect_punct(b',')?;
            *value = self.parse_operand::<IS_CONSTANT>()?;
        }
        Ok(values)
    }

    fn parse_index_list(&mut self) -> Result<SmallVec<u32, 4>> {
        let mut indices = SmallVec::new();
        while self.consume_operand_comma() {
            indices.push(self.parse_u32()?);
        }
        Ok(indices)
    }

    /// Parses the flags of `operation`. Only integer arithmetic and fast-math flags are retained.
    #[inline]
    fn parse_operation_flags(&mut self, operation: Operation) -> Result<NodeFlags> {
        use {BinaryOp::*, Operation::*};
        let mut flags = NodeFlags::empty();
        while self.token == Token::Keyword {
            match (operation, self.get_text()) {
                (Binary(Add | Sub | Mul | Shl), b"nsw") => flags |= NodeFlags::NO_SIGNED_WRAP,
                (Binary(Add | Sub | Mul | Shl), b"nuw") => flags |= NodeFlags::NO_UNSIGNED_WRAP,
                (Binary(UDiv | SDiv | LShr | AShr), b"exact") => flags |= NodeFlags::EXACT,
                (Binary(Or), b"disjoint")
                | (GetElementPtr, b"inbounds" | b"nuw" | b"nusw")
                | (Cast(CastOp::Trunc), b"nsw" | b"nuw")
                | (Cast(CastOp::ZExt | CastOp::UIToFP), b"nneg")
                | (ICmp, b"samesign") => {}
                (GetElementPtr, b"inrange") => {
                    self.advance_token();
                    self.parser.parse_parenthesized(|parser| parser.parse_bounds())?;
                    continue;
                }
                (Binary(FAdd | FSub | FMul | FDiv | FRem) | FNeg | FCmp | Select, _)
                | (Cast(CastOp::FPExt | CastOp::FPTrunc | CastOp::SIToFP), _) => {
                    return Ok(self.parse_fast_math_flags());
                }
                (Cast(CastOp::UIToFP), _) => {
                    let flags = self.parse_fast_math_flags();
                    self.consume_keyword("nneg");
                    return Ok(flags);
                }
                _ => break,
            }
            self.advance_token();
        }
        Ok(flags)
    }

    #[inline]
    pub fn parse_fast_math_flags(&mut self) -> NodeFlags {
        let parse_flag = |keyword: &[u8]| match keyword {
            b"fast" => Some(NodeFlags::NO_NANS | NodeFlags::NO_SIGNED_ZEROS | NodeFlags::REASSOCIATE),
            b"nnan" => Some(NodeFlags::NO_NANS),
            b"nsz" => Some(NodeFlags::NO_SIGNED_ZEROS),
            b"reassoc" => Some(NodeFlags::REASSOCIATE),
            b"ninf" | b"arcp" | b"contract" | b"afn" => Some(NodeFlags::empty()),
            _ => None,
        };
        std::iter::from_fn(|| self.consume_mapped_keyword(parse_flag)).collect()
    }

    /// getelementptr := type "," typed-value ("," "inrange"? typed-value)*
    fn parse_getelementptr<const IS_CONSTANT: bool>(&mut self) -> Result<Value> {
        let source_type = self.parse_pointee_type()?;
        let base = self.parse_operand::<IS_CONSTANT>()?;
        let mut indices = SmallVec::<Value, 8>::new();
        while self.consume_operand_comma() {
            if IS_CONSTANT {
                self.consume_keyword("inrange");
            }
            indices.push(self.parse_operand::<IS_CONSTANT>()?);
        }
        self.builder.build_gep(source_type, base, &indices)
    }

    #[inline]
    pub fn parse_pointee_type(&mut self) -> Result<Type> {
        let ty = self.parse_type()?;
        if self.consume_punct(b',') { Ok(ty) } else { Err(self.create_missing_pointee_error()) }
    }

    #[cold]
    fn create_missing_pointee_error(&self) -> Box<Diagnostic> {
        self.create_expected_error("`,`")
            .with_help("the pointee type precedes the pointer operand, as in `i32, ptr %p`")
    }
}
