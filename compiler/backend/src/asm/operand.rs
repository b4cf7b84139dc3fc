//! A statement and its operands: each constraint, paired with its value.

use llc_ir::{Type, Types};
use smallvec::SmallVec;

use super::constraint::{self, Constraint, ConstraintRole, parse_register_name};
use super::select::ConstraintSelector;
use super::{AsmSyntax, InlineAsmError, OperandLocation};
use crate::call_info::{self, AsmCall};
use crate::features::Subtarget;
use crate::{Reg, RegSet, repr};

/// Exceeds the size of any register file, and bounds the compile time of one statement.
const MAX_OPERAND_COUNT: usize = 1024;

/// One use of inline assembly.
pub struct Statement<'a> {
    pub types: &'a Types,
    /// See [`super::compute_unique_id`].
    pub id: usize,
    /// Indexed by the template's operand numbers.
    pub operands: Vec<Operand<'a>>,
    pub clobbers: RegSet,
    /// The registers that the template names, whether or not a constraint declares them.
    pub named_registers: RegSet,
    pub label_count: u32,
    pub result_type: Type,
}

pub struct Operand<'a> {
    pub constraint: Constraint<'a>,
    /// The value type, or the pointee type of an indirect operand. `void` if the IR does not specify it.
    pub ty: Type,
    pub argument: Option<&'a call_info::Operand>,
    pub choice: SelectedConstraint,
    /// The allocated registers, which hold the value or its address.
    pub registers: SmallVec<Reg, 2>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SelectedConstraint {
    Register(Reg),
    Class(&'static [Reg]),
    /// An input that shares the registers of the output with this index.
    Tied(usize),
    /// The argument is the address of the memory.
    Indirect,
    /// A copy of the argument is in memory.
    Spilled,
    Condition(u8),
    /// A location that needs no register allocation.
    Fixed(OperandLocation),
}

impl<'a> Statement<'a> {
    pub(super) fn new(
        syntax: &dyn AsmSyntax,
        subtarget: &Subtarget,
        call: &AsmCall<'a>,
        id: usize,
        named_registers: RegSet,
    ) -> Result<Self, InlineAsmError> {
        let (clobbers, constraints): (Vec<_>, _) = constraint::parse_constraints(&call.asm.constraints)?
            .into_iter()
            .partition(|constraint| constraint.role == ConstraintRole::Clobber);
        if constraints.len() > MAX_OPERAND_COUNT {
            return Err(InlineAsmError::Unsupported(format!(
                "inline assembly may have at most {MAX_OPERAND_COUNT} operands"
            )));
        }
        let mut statement = Self {
            types: &call.module.types,
            id,
            operands: bind_operands(call, constraints)?,
            clobbers: RegSet::EMPTY,
            named_registers,
            label_count: call.label_count,
            result_type: call.result,
        };
        // Other clobbers, such as the flags, name state that never holds a value.
        let codes = clobbers.iter().flat_map(|clobber| clobber.alternatives.iter().flatten());
        let registers = codes.filter_map(|code| syntax.parse_register(&parse_register_name(code)?));
        registers.for_each(|register| statement.clobbers.insert(register));
        statement.assign_labels()?;
        ConstraintSelector { syntax, subtarget, call }.select_constraints(&mut statement.operands)?;
        Ok(statement)
    }

    pub fn format_label_name(&self, label: u32) -> String {
        format!(".Lllc_rs.asm.{}.{label}", self.id)
    }

    /// Before LLVM 15 the labels were the last inputs that were not tied.
    fn assign_labels(&mut self) -> Result<(), InlineAsmError> {
        let operands = &self.operands;
        let with_role = |role| (0..operands.len()).filter(move |&index| operands[index].has_role(role));
        let mut label_indices: Vec<_> = with_role(ConstraintRole::Label).collect();
        if label_indices.is_empty() {
            let is_tied = |index: usize| operands[index].constraint.text.parse::<usize>().is_ok();
            label_indices.extend(
                with_role(ConstraintRole::Input).rev().filter(|&index| !is_tied(index)).take(self.label_count as usize),
            );
            label_indices.reverse();
        }
        if label_indices.len() != self.label_count as usize {
            return Err(InlineAsmError::Invalid(format!(
                "expected {} label constraints, found {}",
                self.label_count,
                label_indices.len()
            )));
        }
        for (label, index) in (0..).zip(label_indices) {
            self.operands[index].constraint.role = ConstraintRole::Label;
            self.operands[index].choice =
                SelectedConstraint::Fixed(OperandLocation::Label(self.format_label_name(label)));
        }
        Ok(())
    }

    pub(super) fn get_operand_location(&self, index: usize) -> Result<OperandLocation, InlineAsmError> {
        let create_missing_error =
            || InlineAsmError::Invalid(format!("the inline assembly has no operand {index} to substitute"));
        let operand = self.operands.get(index).ok_or_else(create_missing_error)?;
        Ok(match operand.choice {
            SelectedConstraint::Register(_) | SelectedConstraint::Class(_) => OperandLocation::Register {
                register: operand.registers[0],
                size: self.types.get_store_size(operand.ty),
            },
            SelectedConstraint::Tied(output) => self.get_operand_location(output)?,
            SelectedConstraint::Indirect => {
                let address_space = operand.argument.and_then(|pointer| pointer.ty.get_address_space()).unwrap_or(0);
                OperandLocation::Memory { base: operand.registers[0], address_space }
            }
            SelectedConstraint::Spilled => OperandLocation::Memory { base: operand.registers[0], address_space: 0 },
            SelectedConstraint::Fixed(ref location) => location.clone(),
            SelectedConstraint::Condition(_) => return Err(create_missing_error()),
        })
    }
}

impl Operand<'_> {
    pub fn has_role(&self, role: ConstraintRole) -> bool {
        self.constraint.role == role
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(self.choice, SelectedConstraint::Indirect | SelectedConstraint::Spilled)
    }

    /// Whether its registers are loaded before the template.
    pub fn is_loaded(&self) -> bool {
        self.has_role(ConstraintRole::Input) || self.is_in_memory()
    }

    /// Whether it is stored after the template.
    pub fn is_stored(&self) -> bool {
        self.has_role(ConstraintRole::Output)
            && matches!(
                self.choice,
                SelectedConstraint::Register(_) | SelectedConstraint::Class(_) | SelectedConstraint::Condition(_)
            )
    }

    /// Whether it is a part of the call's result.
    pub fn is_result(&self) -> bool {
        self.has_role(ConstraintRole::Output) && !self.constraint.is_indirect
    }
}

pub fn is_address(types: &Types, ty: Type) -> bool {
    ty.is_pointer() && types.get_bit_width(ty) == 64
}

/// Binds each constraint to its call argument or result member.
fn bind_operands<'a>(call: &AsmCall<'a>, constraints: Vec<Constraint<'a>>) -> Result<Vec<Operand<'a>>, InlineAsmError> {
    let types = &call.module.types;
    let create_mismatch_error =
        || InlineAsmError::Invalid("the constraints do not match the arguments and result of the call".into());
    let is_result = |constraint: &Constraint| constraint.role == ConstraintRole::Output && !constraint.is_indirect;
    let results: SmallVec<Type, 4> = match constraints.iter().filter(|constraint| is_result(constraint)).count() {
        0 if call.result == Type::VOID => SmallVec::new(),
        1 if call.result != Type::VOID => SmallVec::from([call.result]),
        count @ 2.. if types.is_aggregate(call.result) && types.get_member_count(call.result) == count as u64 => {
            repr::iter_members(types, call.result).map(|member| member.0).collect()
        }
        _ => return Err(create_mismatch_error()),
    };
    let (mut results, mut arguments) = (results.into_iter(), call.operands.iter());
    let mut operands = Vec::with_capacity(constraints.len());
    for constraint in constraints {
        let (ty, argument) = if constraint.role == ConstraintRole::Label {
            (Type::PTR, None)
        } else if is_result(&constraint) {
            (results.next().ok_or_else(create_mismatch_error)?, None)
        } else {
            let argument =
                arguments.next().filter(|argument| is_address(types, argument.ty) || !constraint.is_indirect);
            let argument = argument.ok_or_else(create_mismatch_error)?;
            let pointee = argument.attributes.pointee.unwrap_or(Type::VOID);
            (if constraint.is_indirect { pointee } else { argument.ty }, Some(argument))
        };
        operands.push(Operand {
            constraint,
            ty,
            argument,
            choice: SelectedConstraint::Indirect,
            registers: SmallVec::new(),
        });
    }
    if arguments.next().is_some() { Err(create_mismatch_error()) } else { Ok(operands) }
}

/// Returns the number of registers in the class of `register` that a value of type `ty` occupies.
pub fn count_registers(types: &Types, ty: Type, register: Reg) -> usize {
    if matches!(register, Reg::Int(_)) { types.get_store_size(ty).div_ceil(8) as usize } else { 1 }
}
