//! `va_list` operations. The Win64 `va_list` is a pointer; the backend implements that of the C calling convention.

use llc_backend::abi::{AbiKind, VariadicArgument, VariadicClass, emit_stack_va_arg};
use llc_backend::clif;
use llc_ir::{Convention, Float, Value};

use super::Translator;
use crate::legalise::{CopyKind, Val};

impl Translator<'_> {
    pub fn lower_va_start(&mut self, list: clif::Value) {
        match self.abi.variadic_area {
            Some(area) if self.abi.convention_info.abi_kind == AbiKind::Win64 => {
                let first = self.legaliser.builder.emit_address(area.overflow_area);
                self.legaliser.builder.emit_store(first, list.into());
            }
            Some(_) if self.function.convention == Convention::WIN64 => self
                .legaliser
                .builder
                .report_unsupported("a variadic `win64cc` function is not supported on this target"),
            Some(area) => self.cx.target.emit_va_start(&mut self.legaliser.builder, list, &area),
            None => self.legaliser.builder.report_unsupported("`llvm.va_start` requires a variadic function"),
        }
    }

    pub fn lower_va_copy(&mut self, destination: Val, source: Val) {
        let size = if self.abi.convention_info.abi_kind == AbiKind::Win64 {
            8
        } else {
            self.legaliser.builder.target.get_va_list_size()
        };
        let [destination, source] = [destination, source].map(|list| self.legaliser.emit_flat_address(list));
        self.legaliser.emit_memory_copy(destination, source, size.into(), CopyKind::Disjoint);
    }

    pub(super) fn lower_va_arg(&mut self, inst: Value) -> Val {
        let (types, ty, [list]) = (self.legaliser.builder.types, self.body.get_type(inst), self.lower_operands(inst));
        let list = self.legaliser.emit_flat_address(list);
        let (size, align) = (types.get_alloc_size(ty), types.get_abi_align(ty).to_bytes());
        let is_scalarised = self.legaliser.builder.subtarget.soft_float_feature.is_some() && !ty.is_scalar();
        if size > 16 || types.is_aggregate(ty) || is_scalarised {
            self.legaliser
                .builder
                .report_unsupported(format!("`va_arg` of `{}` is not supported", types.display_type(ty)));
        }
        let class = match ty.as_float() {
            _ if self.legaliser.builder.subtarget.has_soft_float_abi => VariadicClass::Int,
            Some(Float::X87) => VariadicClass::Memory,
            _ if ty.is_int() || ty.is_pointer() => VariadicClass::Int,
            _ => VariadicClass::Vector,
        };
        let argument = VariadicArgument { class, size: size.min(16) as u32, align: align.min(16) as u32 };
        let address = if self.abi.convention_info.abi_kind == AbiKind::Win64 {
            emit_stack_va_arg(&mut self.legaliser.builder, list, argument)
        } else {
            let list = self.legaliser.builder.emit_address(list);
            self.cx.target.emit_va_arg(&mut self.legaliser.builder, list, argument)
        };
        self.legaliser.emit_typed_load(ty, address.into())
    }
}
