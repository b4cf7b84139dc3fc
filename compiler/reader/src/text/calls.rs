//! Parses `call`, `invoke` and `callbr`.

use llc_ir::{Compound, GlobalId, InlineAsm, Op, Param, Result, TailCallKind, Type, Value};

use super::BodyParser;
use super::attributes::AttributePosition;
use super::lexer::Token;
use super::opcodes::Opcode;
use crate::intrinsics::{self, IntrinsicKind};
use crate::ir_builder::{CallKind, CallSite, CallTarget};

impl<'t, 'a: 't> BodyParser<'t, 'a> {
    /// call := math-flag* convention? attribute* addrspace? type callee "(" arguments ")" attribute* bundles? edges
    pub fn parse_call(&mut self, opcode: Opcode) -> Result<Option<Value>> {
        if matches!(opcode, Opcode::Call(tail) if tail != TailCallKind::Unmarked) {
            self.expect_keyword("call")?;
        }
        let (math_flags, convention, attributes) =
            (self.parse_fast_math_flags(), self.parse_calling_convention()?, self.parse_value_attributes(None)?);
        let (types, fixed_vector_count) = (self.builder.types, self.fixed_vector_count);
        let pointer_type = self.parse_address_space()?.unwrap_or(Type::PTR);
        let (checker, ty) = (self.get_type_checker(), self.parse_type()?);
        let (result, signature) = match types.get_compound(ty) {
            Some(Compound::Function { result, params, variadic }) => (*result, Some((params, *variadic))),
            _ => (ty, None),
        };
        checker.check_result_type(result)?;
        let target = self.parse_callee(pointer_type)?;
        if let (CallTarget::Intrinsic { intrinsic_kind: IntrinsicKind::Debug(kind), .. }, Opcode::Call(_), Type::VOID) =
            (&target, opcode, result)
        {
            self.parse_debug_arguments(*kind, false)?;
            return self.parse_attributes(AttributePosition::Call).map(|_| None);
        }
        let mut site = CallSite::new(convention, Param { ty: result, attributes }, math_flags);
        let forwards_varargs = self.parse_arguments(&mut site, !matches!(target, CallTarget::Pointer(_)))?;
        if self.fixed_vector_count != fixed_vector_count && !target.accepts_scalable_vectors() {
            return Err(self.builder.create_scalable_call_error());
        }
        if forwards_varargs
            && !(matches!(opcode, Opcode::Call(TailCallKind::MustTail)) && self.builder.get_function().variadic)
        {
            return Err(self.builder.create_error("only a `musttail` call in a variadic function can forward `...`"));
        }
        if let Some((params, variadic)) = signature {
            self.builder.check_arguments(&mut site, params, variadic)?;
        }
        if matches!(self.token, Token::Keyword | Token::AttributeGroup | Token::String) {
            let is_intrinsic = matches!(target, CallTarget::Intrinsic { .. });
            site.set_attributes(
                &self.parse_attributes(if is_intrinsic {
                    AttributePosition::Function
                } else {
                    AttributePosition::Call
                })?,
                &target,
            );
        }
        if self.is_at_punct(b'[') {
            self.parse_operand_bundles(&mut site)?;
        }
        let Opcode::Call(tail) = opcode else { return self.parse_call_successors(opcode, target, &mut site) };
        self.builder.build_call(CallKind::Plain(tail), target, &mut site)
    }

    /// edges := "to" target ("unwind" target | "[" targets "]")
    fn parse_call_successors(
        &mut self,
        opcode: Opcode,
        target: CallTarget,
        site: &mut CallSite,
    ) -> Result<Option<Value>> {
        self.expect_keyword("to")?;
        let normal = self.parse_branch_target()?;
        if matches!(opcode, Opcode::CallBranch) {
            let targets = self.parse_branch_targets(vec![normal])?;
            return self.builder.build_call(CallKind::Branch(&targets), target, site);
        }
        self.expect_keyword("unwind")?;
        let unwind = self.parse_branch_target()?;
        self.builder.build_call(CallKind::Invoke([normal, unwind]), target, site)
    }

    #[inline]
    fn parse_callee(&mut self, pointer_type: Type) -> Result<CallTarget<'t>> {
        if self.token == Token::Global
            && matches!(self.get_text(), [_, b'l', b'l', b'v', ..] | [_, b'"', b'l', b'l', ..])
            && let Some(target) = self.resolve_intrinsic_callee(self.find_declared_global())
        {
            self.advance_token();
            return Ok(target);
        }
        if self.consume_keyword("asm") {
            return self.parse_inline_asm().map(CallTarget::Asm);
        }
        self.parse_value(pointer_type).map(CallTarget::Pointer)
    }

    fn resolve_intrinsic_callee(&self, declaration: Option<GlobalId>) -> Option<CallTarget<'t>> {
        let context = &self.parser.text.context;
        let (intrinsic_kind, name) = match (declaration, self.get_unescaped_name()) {
            (Some(global), _) => (context.get_intrinsic_kind(global)?, &*context.module.globals[global].name),
            (None, std::borrow::Cow::Borrowed(name)) => (intrinsics::resolve_intrinsic(name)?, name),
            (None, _) => return None,
        };
        Some(CallTarget::Intrinsic { intrinsic_kind, name, declaration })
    }

    /// asm := "sideeffect"? "alignstack"? "inteldialect"? "unwind"? string "," string
    fn parse_inline_asm(&mut self) -> Result<Box<InlineAsm>> {
        let [side_effects, _, intel_dialect, unwinds] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|keyword| self.consume_keyword(keyword));
        let template = self.parse_string()?.into();
        self.expect_punct(b',')?;
        Ok(Box::new(InlineAsm {
            template,
            constraints: self.parse_utf8_string()?,
            side_effects,
            intel_dialect,
            unwinds,
        }))
    }

    /// Parses the argument list into `site`. Returns whether it ends in `...`.
    #[inline]
    fn parse_arguments(&mut self, site: &mut CallSite, keeps_pointees: bool) -> Result<bool> {
        let mut forwards_varargs = false;
        self.for_each_item(b"()", |parser| {
            if !parser.consume_ellipsis(&mut forwards_varargs)? {
                let Param { ty, attributes } = parser.parse_param(keeps_pointees)?;
                site.operands.push(parser.parse_argument(ty)?);
                site.attributes.push(attributes);
            }
            Ok(())
        })?;
        Ok(forwards_varargs)
    }

    /// bundles := "[" (string "(" typed-values ")"),* "]"
    fn parse_operand_bundles(&mut self, site: &mut CallSite) -> Result<()> {
        self.for_each_item(b"[]", |parser| {
            let (tag, first_operand_index) = (parser.parse_utf8_string()?, site.operands.len());
            parser.for_each_item(b"()", |parser| {
                let ty = parser.parse_type()?;
                site.operands.push(parser.parse_argument(ty)?);
                Ok(())
            })?;
            site.bundles.push((tag, (site.operands.len() - first_operand_index) as u32));
            Ok(())
        })
    }

    #[inline]
    fn parse_argument(&mut self, ty: Type) -> Result<Value> {
        if ty == Type::METADATA { self.parse_metadata_argument() } else { self.parse_value(ty) }
    }

    fn parse_metadata_argument(&mut self) -> Result<Value> {
        let op = if self.is_at_punct(b'!') && self.peek_byte() == b'"' {
            self.advance_token();
            let text = self.parse_string()?;
            Op::MetadataString(self.builder.body.add_bytes(&text))
        } else if self.is_at_node() {
            Op::Metadata(self.parse_node_reference()?)
        } else {
            self.parse_debug_value()?;
            Op::Undef
        };
        Ok(self.builder.build_literal(op, Type::METADATA, &[]))
    }
}
