//! All variants of `memcpy`, `memmove` and `memset`.

use llc_backend::clif::{self, types};
use llc_backend::repr;
use llc_ir::{Intrinsic, Type, Value};

use crate::function::Translator;
use crate::legalise::{CopyKind, Val, calc};

impl Translator<'_> {
    pub(super) fn lower_memory_intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Value]) {
        self.legaliser.builder.is_volatile =
            self.body.get_type(operands[3]) == Type::I1 && self.body.get_scalar_bits(operands[3]) != Some(0);
        match intrinsic {
            Intrinsic::MemSet | Intrinsic::MemSetInline | Intrinsic::MemSetAtomic => {
                self.lower_memset(intrinsic, operands)
            }
            Intrinsic::MemSetPattern => self.lower_memset_pattern(operands),
            _ => self.lower_memory_transfer(intrinsic, operands),
        }
        self.legaliser.builder.is_volatile = false;
    }

    /// Whether a call to the libc function for `intrinsic` is not a recursive call.
    fn can_call_function(&self, intrinsic: Intrinsic) -> bool {
        self.legaliser.function_name != intrinsic.name().as_bytes()
    }

    /// `operands` is `[destination, source, length, volatile flag or element size]`.
    fn lower_memory_transfer(&mut self, intrinsic: Intrinsic, operands: &[Value]) {
        let Some(element_type) = self.get_element_type(intrinsic, operands) else { return };
        let (destination, source) = (self.lower_address(operands[0]), self.lower_address(operands[1]));
        [destination, source].iter().for_each(|segmented| {
            _ = self.legaliser.builder.assume_aligned(segmented.address, element_type.bytes().into())
        });
        let is_flat = !destination.is_prefixed && !source.is_prefixed;
        let constant_length = self.get_constant_length(operands).filter(|_| is_flat && element_type == types::I8);
        let may_overlap = matches!(intrinsic, Intrinsic::MemMove | Intrinsic::MemMoveAtomic);
        let kind = if may_overlap { CopyKind::Overlapping } else { CopyKind::Disjoint };
        if constant_length
            .is_some_and(|size| self.legaliser.try_emit_inline_copy(destination.address, source.address, size, kind))
        {
            return;
        }
        if is_flat && matches!(intrinsic, Intrinsic::MemCpy | Intrinsic::MemMove) && self.can_call_function(intrinsic) {
            let arguments = [
                self.legaliser.builder.emit_address(destination.address),
                self.legaliser.builder.emit_address(source.address),
                self.lower_length_operand(operands).get_single_part(),
            ];
            self.legaliser.builder.emit_runtime_call(intrinsic.name(), &arguments, &[]);
        } else if destination.is_prefixed != source.is_prefixed && may_overlap {
            self.legaliser
                .builder
                .report_unsupported("a `memmove` between segment-relative and flat addresses is not supported");
        } else {
            let length = self.lower_length_operand(operands).get_single_part();
            self.legaliser.emit_copy_loop(destination, source, length, element_type);
        }
    }

    /// `operands` is `[destination, byte, length, volatile flag or element size]`.
    fn lower_memset(&mut self, intrinsic: Intrinsic, operands: &[Value]) {
        let Some(element_type) = self.get_element_type(intrinsic, operands) else { return };
        let (destination, byte) = (self.lower_address(operands[0]), self.lower_operand(operands[1]).get_single_part());
        self.legaliser.builder.assume_aligned(destination.address, element_type.bytes().into());
        let constant_length =
            self.get_constant_length(operands).filter(|_| !destination.is_prefixed && element_type == types::I8);
        if constant_length.is_some_and(|size| self.legaliser.try_emit_inline_fill(destination.address, byte, size)) {
            return;
        }
        let length = self.lower_length_operand(operands).get_single_part();
        if intrinsic == Intrinsic::MemSet && !destination.is_prefixed && self.can_call_function(intrinsic) {
            let arguments = [
                self.legaliser.builder.emit_address(destination.address),
                self.legaliser.builder.emit_resize(types::I32, byte, false),
                length,
            ];
            self.legaliser.builder.emit_runtime_call("memset", &arguments, &[]);
        } else {
            let pattern =
                Val::from_part(Type::get_int(element_type.bits()), self.legaliser.emit_byte_splat(element_type, byte));
            self.legaliser.emit_fill_loop(destination, pattern, length, element_type.bytes().into());
        }
    }

    /// `operands` is `[destination, pattern, count, volatile flag]`.
    fn lower_memset_pattern(&mut self, operands: &[Value]) {
        let (destination, pattern) = (self.lower_address(operands[0]), self.lower_operand(operands[1]));
        let stride = self.legaliser.builder.types.get_alloc_size(pattern.ty);
        let end = calc!(
            self.legaliser,
            emit_mul({ self.lower_length_operand(operands) }, emit_typed_int({ Type::I64 }, { stride as i64 }))
        );
        self.legaliser.emit_fill_loop(destination, pattern, end.get_single_part(), stride);
    }

    fn lower_length_operand(&mut self, operands: &[Value]) -> Val {
        calc!(self.legaliser, emit_zext({ self.lower_operand(operands[2]) }, { Type::I64 }))
    }

    fn get_constant_length(&self, operands: &[Value]) -> Option<u64> {
        self.body.get_scalar_bits(operands[2])?.try_into().ok()
    }

    /// Returns the type accessed per loop iteration: the element type for an atomic `intrinsic`, otherwise `i8`.
    fn get_element_type(&mut self, intrinsic: Intrinsic, operands: &[Value]) -> Option<clif::Type> {
        let is_atomic =
            matches!(intrinsic, Intrinsic::MemCpyAtomic | Intrinsic::MemMoveAtomic | Intrinsic::MemSetAtomic);
        match self.body.get_scalar_bits(operands[3]).filter(|_| is_atomic).unwrap_or(1) {
            element_size @ (1 | 2 | 4 | 8) => Some(repr::get_container_type(8 * element_size as u32)),
            element_size => {
                self.legaliser
                    .builder
                    .report_unsupported(format!("an atomic element of {element_size} bytes is not supported"));
                None
            }
        }
    }
}
