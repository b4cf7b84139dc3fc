//! Intrinsics that access the frame, the stack or processor state.

use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::{Address, Code, Operation, REQUESTED_TRAP};
use llc_ir::{Intrinsic, Type};

use crate::call::Callee;
use crate::function::Translator;
use crate::legalise::{Val, calc};

impl Translator<'_> {
    pub(super) fn lower_machine_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val], ty: Type) -> Option<Val> {
        use Intrinsic::*;
        // A prefetch is only a hint, so one outside address space 0 is dropped instead of reported as unsupported.
        if intrinsic == Prefetch && arguments[0].ty != Type::PTR {
            return Some(Val::VOID);
        }
        let to_flat_pointer = |&argument: &Val| match argument.ty.get_address_space() {
            Some(1..) => {
                let address = self.legaliser.emit_flat_address(argument);
                Val::from_part(Type::PTR, self.legaliser.builder.emit_address(address))
            }
            _ => argument,
        };
        let arguments = &arguments.iter().map(to_flat_pointer).collect::<Vec<_>>()[..];
        let get_immediate = |index: usize| {
            self.legaliser.builder.get_int_constant(arguments[index].get_single_part()).unwrap_or_default()
        };
        let (operation, operands) = match intrinsic {
            Prefetch if get_immediate(3) == 0 => return Some(Val::VOID),
            Prefetch => (
                Operation::Prefetch { write: get_immediate(1) == 1, locality: get_immediate(2) as u8 },
                &arguments[..1],
            ),
            UbsanTrap => (Operation::UbsanTrap { kind: get_immediate(0) as u8 }, &[][..]),
            DebugTrap => (Operation::DebugTrap, arguments),
            ClearCache => (Operation::ClearCache, arguments),
            GetRounding => (Operation::GetRounding, arguments),
            SetRounding => (Operation::SetRounding, arguments),
            InitTrampoline => (Operation::InitTrampoline, arguments),
            SjLjLongJmp => (Operation::LongJump, arguments),
            ReadCycleCounter => (Operation::CycleCounter, arguments),
            // LLVM defines the steady counter as zero on a target without one.
            ReadSteadyCounter | DynamicAreaOffset => return Some(self.legaliser.emit_zero(ty)),
            SjLjSetJmp => {
                if self.legaliser.builder.subtarget.hardening.has_hardware_shadow_stack {
                    let description = "`llvm.eh.sjlj.setjmp` with a shadow stack";
                    self.legaliser.emit_target_operation(
                        Operation::SaveShadowStack,
                        &[arguments[0].get_single_part()],
                        Type::VOID,
                        description,
                    );
                }
                let result = Some(calc!(
                    self.legaliser,
                    emit_c_call(
                        { Callee::Inline(self.legaliser.builder.target.get_encoder().encode_setjmp()) },
                        arguments,
                        ty,
                        true
                    )
                ));
                self.lower_unsafe_stack_resumption();
                return result;
            }
            // Cranelift saves every callee-saved register around a non-native call.
            EhUnwindInit => return Some(self.legaliser.emit_c_call(Callee::Inline(Code::default()), &[], ty, false)),
            Trap | VaStart | VaCopy | StackRestore | StackProtector => {
                self.lower_frame_intrinsic(intrinsic, arguments);
                return Some(Val::VOID);
            }
            _ => {
                return self
                    .lower_address_intrinsic(intrinsic, arguments)
                    .map(|address| self.legaliser.emit_zext(Val::from_part(Type::PTR, address), ty));
            }
        };
        let operands: Vec<_> = operands.iter().map(|operand| operand.get_single_part()).collect();
        Some(self.legaliser.emit_target_operation(operation, &operands, ty, intrinsic.name()))
    }

    fn lower_address_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val]) -> Option<clif::Value> {
        use Intrinsic::*;
        let int = Type::I64;
        Some(match intrinsic {
            ThreadPointer => self.legaliser.emit_thread_pointer().get_single_part(),
            StackSave => self.lower_stack_top(),
            StackAddress => self.legaliser.builder.emit_stack_pointer(),
            StackGuard => self.lower_stack_guard(),
            SpOnEntry => self.legaliser.builder.emit_address(Address::STACK_ARGUMENTS),
            AddressOfReturnAddress => self.legaliser.builder.emit_address(Address::FRAME_RECORD.add_offset(8)),
            EhDwarfCfa => {
                let (cfa, offset) = (
                    self.legaliser.builder.emit_address(Address::STACK_ARGUMENTS),
                    self.legaliser.emit_sext(arguments[0], int),
                );
                self.legaliser.builder.ins().iadd(cfa, offset.get_single_part())
            }
            FrameAddress => self.lower_frame_address(self.get_frame_depth(arguments[0])),
            ReturnAddress => self.lower_return_address(self.get_frame_depth(arguments[0])),
            LoadRelative => {
                let base = self.legaliser.emit_zext(arguments[0], int);
                let entry = calc!(self.legaliser, emit_add(base, emit_sext({ arguments[1] }, int)));
                calc!(
                    self.legaliser,
                    emit_add(base, emit_sext(emit_typed_load({ Type::I32 }, { entry.get_single_part().into() }), int))
                )
                .get_single_part()
            }
            _ => return None,
        })
    }

    fn lower_frame_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Val]) {
        match intrinsic {
            Intrinsic::VaStart => self.lower_va_start(arguments[0].get_single_part()),
            Intrinsic::VaCopy => self.lower_va_copy(arguments[0], arguments[1]),
            Intrinsic::StackProtector => {
                self.legaliser.builder.emit_store(arguments[0].get_single_part(), arguments[1].get_single_part().into())
            }
            // Memory below the current stack top is deallocated, so a restore never grows the stack.
            Intrinsic::StackRestore => self.lower_stack_top_update(arguments[0].get_single_part(), false),
            _ => {
                if self.legaliser.builder.subtarget.traps_with_breakpoint {
                    self.legaliser.emit_target_operation(Operation::DebugTrap, &[], Type::VOID, intrinsic.name());
                }
                let continuation = self.legaliser.builder.create_block();
                self.legaliser.builder.ins().trap(REQUESTED_TRAP);
                self.legaliser.builder.switch_to_block(continuation);
            }
        }
    }

    fn get_frame_depth(&self, argument: Val) -> u32 {
        self.legaliser.builder.get_int_constant(argument.get_single_part()).unwrap_or_default() as u32
    }

    /// Returns the address of the frame record `depth` frames up the call stack.
    fn lower_frame_address(&mut self, depth: u32) -> clif::Value {
        let current_record = Val::from_part(Type::PTR, self.legaliser.builder.emit_address(Address::FRAME_RECORD));
        if depth == 0 {
            return current_record.get_single_part();
        }
        let [record, _] = self.legaliser.emit_counted_loop(depth, [current_record, Val::VOID], |this, [record, _]| {
            [this.emit_typed_load(Type::PTR, record.get_single_part().into()), Val::VOID]
        });
        record.get_single_part()
    }

    pub fn lower_return_address(&mut self, depth: u32) -> clif::Value {
        let record = Address::from(self.lower_frame_address(depth));
        let signed = self.legaliser.builder.emit_load(types::I64, record.add_offset(8));
        self.legaliser
            .emit_target_operation(Operation::StripReturnAddress, &[signed], Type::PTR, "a return address")
            .get_single_part()
    }
}
