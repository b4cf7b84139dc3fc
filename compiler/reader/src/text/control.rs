//! Parses terminators, phis and landing pads.

use llc_ir::{BlockId, Result, Type, Value};

use super::BodyParser;
use super::lexer::Token;

impl BodyParser<'_, '_> {
    /// phi := math-flag* type ("[" value "," local "]"),*
    pub fn parse_phi(&mut self) -> Result<Value> {
        self.parse_fast_math_flags();
        let ty = self.parse_type()?;
        let phi = self.builder.build_phi(ty)?;
        let mut has_more = self.is_at_punct(b'[');
        while has_more {
            self.expect_punct(b'[')?;
            let position = self.get_position();
            let incoming =
                if self.token == Token::Local { Ok(self.parse_local()?.0) } else { Err(self.parse_constant(ty)?) };
            self.expect_punct(b',')?;
            let predecessor = self.parse_label()?;
            self.expect_punct(b']')?;
            match incoming {
                Ok(local) => self.builder.add_incoming_local(local, ty, predecessor, position)?,
                Err(constant) => self.builder.add_incoming_constant(constant, predecessor, position),
            }
            has_more = self.consume_operand_comma();
        }
        Ok(phi)
    }

    /// landingpad := type "cleanup"? (("catch" | "filter") typed-constant)*
    pub fn parse_landing_pad(&mut self) -> Result<Value> {
        let (ty, cleanup) = (self.parse_type()?, self.consume_keyword("cleanup"));
        let mut clauses = Vec::new();
        while let keyword @ (b"catch" | b"filter") = self.get_keyword() {
            self.advance_token();
            clauses.push((keyword == b"filter", self.parse_typed_constant()?));
        }
        self.builder.build_landing_pad(ty, cleanup, &clauses)
    }

    /// ret := "void" | typed-value
    pub fn parse_return(&mut self) -> Result<()> {
        let ty = self.parse_type()?;
        let value = if ty == Type::VOID { None } else { Some(self.parse_value(ty)?) };
        self.builder.build_return(value)
    }

    /// br := target | typed-value "," target "," target
    pub fn parse_branch(&mut self) -> Result<()> {
        if self.consume_keyword("label") {
            return self.parse_label().map(|target| self.builder.build_jump(target));
        }
        let condition = self.parse_typed_value()?;
        self.expect_punct(b',')?;
        let if_true = self.parse_branch_target()?;
        self.expect_punct(b',')?;
        let if_false = self.parse_branch_target()?;
        self.builder.build_branch(condition, if_true, if_false)
    }

    /// switch := typed-value "," target "[" (typed-constant "," target)* "]"
    pub fn parse_switch(&mut self) -> Result<()> {
        let mut operands = vec![self.parse_typed_value()?];
        self.expect_punct(b',')?;
        let mut targets = vec![self.parse_branch_target()?];
        self.expect_punct(b'[')?;
        while !self.consume_punct(b']') {
            operands.push(self.parse_typed_constant()?);
            self.expect_punct(b',')?;
            targets.push(self.parse_branch_target()?);
        }
        self.builder.build_switch(&operands, &targets)
    }

    /// indirectbr := typed-value "," "[" targets "]"
    pub fn parse_indirect_branch(&mut self) -> Result<()> {
        let address = self.parse_typed_value()?;
        self.expect_punct(b',')?;
        let targets = self.parse_branch_targets(Vec::new())?;
        self.builder.build_indirect_branch(address, &targets)
    }

    /// Parses a bracketed list of labels and appends them to `targets`.
    pub fn parse_branch_targets(&mut self, mut targets: Vec<BlockId>) -> Result<Vec<BlockId>> {
        self.for_each_item(b"[]", |parser| parser.parse_branch_target().map(|target| targets.push(target)))?;
        Ok(targets)
    }
}
