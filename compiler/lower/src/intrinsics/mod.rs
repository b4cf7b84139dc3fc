//! Lowers target-independent intrinsics, with one submodule per category.

mod bits;
mod float;
mod float_order;
mod int;
mod machine;
mod memory;
mod registers;
mod vector;

use llc_ir::{Intrinsic, Op, Result, Type, Value};
use smallvec::SmallVec;

use crate::function::Translator;
use crate::legalise::{Val, calc};

impl Translator<'_> {
    pub fn lower_intrinsic(&mut self, intrinsic: Intrinsic, inst: Value) -> Result<Val> {
        use Intrinsic::*;
        let (body, ty) = (self.body, self.body.get_type(inst));
        let operands = body.get_operands(inst);
        Ok(match intrinsic {
            LifetimeStart | LifetimeEnd => Val::VOID,
            IsConstant => self
                .legaliser
                .emit_typed_int(ty, matches!(body[operands[0]].op, Op::Scalar(_) | Op::Bytes(_) | Op::Zero).into()),
            ObjectSize => {
                self.legaliser.emit_typed_int(ty, if body.get_scalar_bits(operands[1]) == Some(0) { -1 } else { 0 })
            }
            EhTypeIdFor => calc!(self.legaliser, emit_typed_int(ty, { self.get_selector(operands[0]).into() })),
            ThreadLocalAddress | AdjustTrampoline => {
                calc!(self.legaliser, emit_zext({ self.lower_operand(operands[0]) }, ty))
            }
            MemCpy | MemCpyInline | MemMove | MemCpyAtomic | MemMoveAtomic | MemSet | MemSetInline | MemSetAtomic
            | MemSetPattern => {
                self.lower_memory_intrinsic(intrinsic, operands);
                Val::VOID
            }
            CondLoop => {
                let condition = self.lower_operand(operands[0]).get_single_part();
                self.legaliser.emit_do_while([], |_, []| (condition, []));
                Val::VOID
            }
            GcResult | GcRelocate | GcRoot | GcRead | GcWrite | Statepoint | StackMap | PatchPoint => {
                self.lower_gc_intrinsic(intrinsic, inst)?
            }
            ReadRegister | ReadVolatileRegister => self.lower_read_register(operands[0], ty)?,
            WriteRegister => self.lower_write_register(operands[0], operands[1])?,
            _ => {
                let arguments: SmallVec<Val, 4> = operands.iter().map(|&operand| self.lower_operand(operand)).collect();
                self.lower_value_intrinsic(intrinsic, &arguments, ty)
            }
        })
    }

    fn lower_value_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val], ty: Type) -> Val {
        let computed = (self.legaliser.emit_bit_intrinsic(intrinsic, arguments))
            .or_else(|| self.legaliser.emit_int_intrinsic(intrinsic, arguments, ty))
            .or_else(|| self.legaliser.emit_vector_intrinsic(intrinsic, arguments, ty))
            .or_else(|| self.legaliser.emit_float_intrinsic(intrinsic, arguments, ty))
            .or_else(|| self.lower_machine_intrinsic(intrinsic, arguments, ty));
        computed.unwrap_or_else(|| {
            self.legaliser.builder.report_unsupported(format!("`llvm.{}` is not supported", intrinsic.name()));
            self.legaliser.emit_zero(ty)
        })
    }
}
