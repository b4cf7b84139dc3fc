//! Selects one of the locations that each operand's constraint allows.

use llc_ir::{Float, Type, fold};
use llc_linkage::AccessModel;
use smallvec::SmallVec;

use super::constraint::{ConstraintRole, parse_register_name};
use super::operand::{Operand, SelectedConstraint, count_registers, is_address};
use super::{AsmSyntax, ConstraintKind, InlineAsmError, OperandLocation, text};
use crate::Reg;
use crate::call_info::{self, AsmCall, Constant};
use crate::features::Subtarget;

/// A memory operand refers to a symbol directly only if its offset is below this limit, which keeps it in PC-relative
/// range.
const MAX_SYMBOL_OFFSET_BYTES: u64 = 1 << 24;

pub struct ConstraintSelector<'a> {
    pub syntax: &'a dyn AsmSyntax,
    pub subtarget: &'a Subtarget,
    pub call: &'a AsmCall<'a>,
}

impl ConstraintSelector<'_> {
    /// Selects the first alternative that every operand satisfies.
    pub fn select_constraints(&self, operands: &mut [Operand]) -> Result<(), InlineAsmError> {
        let alternative_count = operands.iter().map(|operand| operand.constraint.alternatives.len()).max().unwrap_or(0);
        let result = self.select_alternative(operands, 0);
        if result.is_err()
            && (1..alternative_count).any(|alternative| self.select_alternative(operands, alternative).is_ok())
        {
            return Ok(());
        }
        result
    }

    fn select_alternative(&self, operands: &mut [Operand], alternative: usize) -> Result<(), InlineAsmError> {
        let get_tied_index =
            |operand: &Operand| get_codes(operand, alternative).iter().find_map(|code| code.parse::<usize>().ok());
        let direct_operands = operands.iter().filter(|operand| !operand.constraint.is_indirect);
        let tied_outputs: SmallVec<usize, 4> = direct_operands.filter_map(get_tied_index).collect();
        for index in 0..operands.len() {
            let operand = &operands[index];
            let choice = match (operand.constraint.role, get_tied_index(operand)) {
                (ConstraintRole::Label, _) => continue,
                (_, None) => {
                    self.select_constraint(operand, get_codes(operand, alternative), tied_outputs.contains(&index))
                }
                (ConstraintRole::Input, Some(output)) if output < index => {
                    self.select_tied_input(operand, &operands[output], output)
                }
                _ => None,
            };
            operands[index].choice = choice.ok_or_else(|| self.create_constraint_error(operand, alternative))?;
        }
        Ok(())
    }

    fn select_tied_input(&self, input: &Operand, output: &Operand, index: usize) -> Option<SelectedConstraint> {
        if input.constraint.is_indirect {
            // clang passes the same address twice for a read-write struct operand. As in llc, no copy is made.
            let is_memory = matches!(
                output.choice,
                SelectedConstraint::Indirect | SelectedConstraint::Fixed(OperandLocation::SymbolMemory(_))
            );
            return input
                .argument
                .filter(|_| is_memory && output.has_role(ConstraintRole::Output))
                .map(|pointer| self.select_memory_operand(pointer));
        }
        let register = match output.choice {
            SelectedConstraint::Register(register) | SelectedConstraint::Class(&[register, ..]) => register,
            _ => return None,
        };
        let count_for_type = |ty| count_registers(&self.call.module.types, ty, register);
        let fits = self.can_hold_type(input.ty, register) && count_for_type(input.ty) == count_for_type(output.ty);
        (output.has_role(ConstraintRole::Output) && fits).then_some(SelectedConstraint::Tied(index))
    }

    /// Uses LLVM's constraint priorities, except that a symbol has the lowest: its address may not be a link-time
    /// constant.
    fn select_constraint(&self, operand: &Operand, codes: &[&str], is_tied: bool) -> Option<SelectedConstraint> {
        let kinds = codes.iter().flat_map(|code| self.expand_code(code, operand));
        let choices = kinds.filter_map(|kind| self.match_constraint(operand, kind, is_tied));
        choices.min_by_key(|choice| match choice {
            SelectedConstraint::Fixed(OperandLocation::Symbol(_)) => 4,
            SelectedConstraint::Fixed(OperandLocation::SymbolMemory(_))
            | SelectedConstraint::Indirect
            | SelectedConstraint::Spilled => 1,
            SelectedConstraint::Fixed(_) | SelectedConstraint::Condition(_) | SelectedConstraint::Tied(_) => 0,
            SelectedConstraint::Class(_) => 2,
            SelectedConstraint::Register(_) => 3,
        })
    }

    fn expand_code(&self, code: &str, operand: &Operand) -> SmallVec<ConstraintKind, 3> {
        const INTEGER: ConstraintKind = ConstraintKind::Signed(|_, _| true);
        let language = self.syntax.get_asm_info();
        let general = ConstraintKind::Class(language.general_registers);
        let constant = operand.argument.and_then(|argument| argument.constant);
        match code {
            "r" => SmallVec::from([general]),
            "m" | "o" | "V" => SmallVec::from([ConstraintKind::Memory]),
            "p" => SmallVec::from([ConstraintKind::Address]),
            "n" => SmallVec::from([INTEGER]),
            "s" => SmallVec::from([ConstraintKind::Symbol]),
            "i" => SmallVec::from([INTEGER, ConstraintKind::Symbol]),
            "g" => SmallVec::from([INTEGER, general, ConstraintKind::Memory]),
            "X" if operand.constraint.is_indirect => SmallVec::from([ConstraintKind::Memory]),
            "X" if matches!(constant, Some(Constant::Address { .. })) => SmallVec::from([ConstraintKind::Symbol]),
            "X" if operand.ty.is_int() || operand.ty.is_pointer() => SmallVec::from([INTEGER, general]),
            "X" => SmallVec::from([ConstraintKind::Class(language.vector_registers)]),
            _ => {
                let name = parse_register_name(code).filter(|name| self.syntax.is_low_subregister(name));
                let register = name.and_then(|name| self.syntax.parse_register(&name)).map(ConstraintKind::Register);
                register.or_else(|| self.syntax.parse_constraint_code(code)).into_iter().collect()
            }
        }
    }

    fn match_constraint(&self, operand: &Operand, kind: ConstraintKind, is_tied: bool) -> Option<SelectedConstraint> {
        let (types, is_indirect) = (&self.call.module.types, operand.constraint.is_indirect);
        let direct_input = operand.argument.filter(|_| !is_indirect);
        let integer = direct_input.and_then(|input| match input.constant? {
            Constant::Bits(bits) if input.ty.as_float().is_none() && input.ty.is_scalar() => {
                Some((bits, types.get_bit_width(input.ty).min(128) as u32))
            }
            _ => None,
        });
        let can_hold = |register, available_count| {
            let is_flat = operand.argument.is_some_and(|pointer| pointer.ty == Type::PTR);
            (!is_indirect || operand.has_role(ConstraintRole::Output) && is_flat)
                && self.can_hold_type(operand.ty, register)
                && count_registers(types, operand.ty, register) <= available_count
        };
        let make_fixed = |location| Some(SelectedConstraint::Fixed(location));
        match kind {
            ConstraintKind::Register(register) => {
                can_hold(register, 1).then_some(SelectedConstraint::Register(register))
            }
            ConstraintKind::Class(class) => can_hold(class[0], class.len()).then_some(SelectedConstraint::Class(class)),
            ConstraintKind::Memory if is_tied => None,
            ConstraintKind::Memory if is_indirect => Some(self.select_memory_operand(operand.argument?)),
            ConstraintKind::Memory => direct_input.map(|_| SelectedConstraint::Spilled),
            ConstraintKind::Address => direct_input
                .filter(|input| is_address(types, input.ty) || input.ty == Type::I64)
                .map(|pointer| self.select_memory_operand(pointer)),
            ConstraintKind::Signed(predicate) => {
                let (bits, width) = integer?;
                let value =
                    i64::try_from(if width == 1 { bits as i128 } else { fold::sign_extend(bits, width) }).ok()?;
                make_fixed(OperandLocation::Integer(value)).filter(|_| predicate(value, width))
            }
            ConstraintKind::Unsigned(predicate) => {
                let (value, width) = (u64::try_from(integer?.0).ok()?, integer?.1);
                make_fixed(OperandLocation::Integer(value as i64)).filter(|_| predicate(value, width))
            }
            ConstraintKind::Zero => {
                make_fixed(OperandLocation::ZeroRegister).filter(|_| matches!(integer, Some((0, _))))
            }
            ConstraintKind::Symbol => make_fixed(OperandLocation::Symbol(self.format_symbol(direct_input?)?)),
            ConstraintKind::Condition(condition) => {
                let is_word = operand.ty.get_int_width().is_some_and(|bits| bits <= 64);
                (operand.is_result() && is_word).then_some(SelectedConstraint::Condition(condition))
            }
        }
    }

    fn format_symbol(&self, pointer: &call_info::Operand) -> Option<String> {
        let Constant::Address { global, offset } = pointer.constant? else { return None };
        text::format_symbol_expression(self.call.plan.get_symbol_name(global), offset)
    }

    fn select_memory_operand(&self, pointer: &call_info::Operand) -> SelectedConstraint {
        if let Some(Constant::Address { global, offset }) = pointer.constant
            && self.syntax.get_asm_info().has_symbol_addressing
            && pointer.ty == Type::PTR
            && offset.unsigned_abs() < MAX_SYMBOL_OFFSET_BYTES
            && self.call.module.globals[global].thread_local.is_none()
            && self.call.plan.get_address_access(global) != AccessModel::Got
            && let Some(symbol) = self.format_symbol(pointer)
        {
            return SelectedConstraint::Fixed(OperandLocation::SymbolMemory(symbol));
        }
        SelectedConstraint::Indirect
    }

    /// Whether the register class of `register` can hold a value of type `ty`.
    fn can_hold_type(&self, ty: Type, register: Reg) -> bool {
        let types = &self.call.module.types;
        types.is_sized(ty)
            && match (register, types.get_store_size(ty)) {
                (_, 0) => false,
                (Reg::Int(_), size) => size <= 16,
                (Reg::Vector(_), size) => size <= self.syntax.get_vector_register_size(register, self.subtarget),
                (Reg::X87(_), _) => matches!(ty.as_float(), Some(Float::Single | Float::Double | Float::X87)),
            }
    }

    fn create_constraint_error(&self, operand: &Operand, alternative: usize) -> InlineAsmError {
        let text = operand.constraint.text;
        let is_unknown = |code: &&str| code.parse::<usize>().is_err() && self.expand_code(code, operand).is_empty();
        if get_codes(operand, alternative).iter().all(is_unknown) {
            return InlineAsmError::Unsupported(format!("the constraint `{text}` is not supported on this target"));
        }
        let ty = self.call.module.types.display_type(operand.ty);
        InlineAsmError::Invalid(format!("this `{ty}` operand does not meet the constraint `{text}`"))
    }
}

fn get_codes<'a>(operand: &'a Operand, alternative: usize) -> &'a [&'a str] {
    let alternatives = &operand.constraint.alternatives;
    alternatives.get(alternative).unwrap_or(&alternatives[0])
}
