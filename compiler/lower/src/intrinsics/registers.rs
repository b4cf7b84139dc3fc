//! `llvm.read_register` and `llvm.write_register`.

use llc_backend::call_info::{self, AsmCall};
use llc_backend::{Operation, RegisterAccess};
use llc_ir::metadata::{Node, Operand};
use llc_ir::{Diagnostic, InlineAsm, Op, Result, Type, Value};

use crate::function::Translator;
use crate::legalise::Val;

impl Translator<'_> {
    pub(super) fn lower_read_register(&mut self, register: Value, ty: Type) -> Result<Val> {
        let name = self.read_register_name(register, ty)?;
        let value = self.lower_register_read(&name);
        Ok(self.legaliser.emit_zext(value, ty))
    }

    /// Returns the register `name` as an `i64`.
    pub fn lower_register_read(&mut self, name: &str) -> Val {
        match self.cx.target.emit_operation(&mut self.legaliser.builder, Operation::ReadRegister(name), &[]) {
            Some(parts) => self.legaliser.pack_parts(Type::I64, &parts),
            None => self.lower_register_access(name, RegisterAccess::Read, None),
        }
    }

    pub(super) fn lower_write_register(&mut self, register: Value, value: Value) -> Result<Val> {
        let name = self.read_register_name(register, self.body.get_type(value))?;
        let access = self
            .body
            .get_scalar_bits(value)
            .map_or(RegisterAccess::Write, |bits| RegisterAccess::WriteConstant(bits as u64));
        let value = self.lower_operand(value);
        let builder = &mut self.legaliser.builder;
        // C front ends write the stack pointer's value back to it after an `asm` that has the register as an operand.
        if builder.is_stack_pointer(value.get_single_part())
            && self
                .cx
                .target
                .emit_operation(builder, Operation::ReadRegister(&name), &[])
                .is_some_and(|parts| builder.is_stack_pointer(parts[0]))
        {
            return Ok(Val::VOID);
        }
        let value = self.legaliser.emit_zext(value, Type::I64);
        Ok(self.lower_register_access(&name, access, Some(value)))
    }

    /// Uses inline assembly, because the assembler has the table of system register names.
    fn lower_register_access(&mut self, name: &str, access: RegisterAccess, written: Option<Val>) -> Val {
        let (cx, result) = (self.cx, if written.is_some() { Type::VOID } else { Type::I64 });
        let Some((template, constraints)) = cx.target.get_register_access_template(name, access) else {
            let verb = if written.is_some() { "changing" } else { "reading" };
            self.legaliser
                .builder
                .report_unsupported(format!("{verb} the register `{}` is not supported", name.escape_debug()));
            return self.legaliser.emit_zero(result);
        };
        let (template, constraints) = (template.into_bytes().into(), constraints.into());
        let asm = &InlineAsm { template, constraints, side_effects: true, intel_dialect: false, unwinds: false };
        let operands = &Vec::from_iter(written.map(|value| call_info::Operand {
            ty: value.ty,
            attributes: Default::default(),
            parts: self.legaliser.get_parts(value),
            constant: None,
        }));
        let call = AsmCall {
            module: cx.module,
            plan: cx.plan,
            function: self.id,
            asm,
            operands,
            result,
            label_count: 0,
            label_blocks: &[],
            snippet_layouts: cx.snippet_layouts,
        };
        match llc_backend::asm::emit_inline_asm(&mut self.legaliser.builder, &call, None) {
            Ok(outcome) => self.legaliser.pack_parts(result, &outcome.result),
            Err(error) => {
                self.legaliser.builder.report_unsupported(error.message);
                self.legaliser.emit_zero(result)
            }
        }
    }

    /// As in LLVM, the name is terminated by the first NUL byte.
    fn read_register_name(&self, register: Value, ty: Type) -> Result<String> {
        if let Some(bits @ 65..) = ty.get_int_width() {
            let message = format!("a register of {bits} bits is not supported: expected at most 64");
            return Err(Diagnostic::new_unsupported(self.legaliser.builder.position, message));
        }
        let mut node = Node::default();
        if let Op::Metadata(id) = self.body[register].op {
            self.cx.source.read_metadata(id, &mut node)?;
        }
        let name =
            node.elements.first().and_then(Operand::as_string).and_then(|name| name.split(|&byte| byte == 0).next());
        name.map(|name| String::from_utf8_lossy(name).into()).ok_or_else(|| {
            Diagnostic::new_invalid(
                self.legaliser.builder.position,
                "expected a metadata tuple of one string as the register name",
            )
        })
    }
}
