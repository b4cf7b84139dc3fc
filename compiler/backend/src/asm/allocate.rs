//! Register allocation for inline assembly operands.

use smallvec::SmallVec;

use super::operand::{SelectedConstraint, Statement, count_registers};
use super::{AsmInfo, InlineAsmError};
use crate::{Reg, RegSet};

/// The register requirements of one operand.
struct AllocationRequest {
    index: usize,
    class: SmallVec<Reg, 32>,
    count: usize,
    is_fixed: bool,
    /// Whether the registers cannot be shared with another input.
    holds_input: bool,
    /// Whether the registers cannot be shared with another output.
    holds_output: bool,
}

/// A memory operand that the template does not reference gets no register.
pub(super) fn allocate_registers(
    statement: &mut Statement,
    asm_info: &AsmInfo,
    is_referenced: impl Fn(usize) -> bool,
) -> Result<(), InlineAsmError> {
    let (mut requests, mut aliases) = (Vec::<AllocationRequest>::new(), Vec::new());
    for (index, operand) in statement.operands.iter().enumerate() {
        let class = match operand.choice {
            SelectedConstraint::Register(ref register) => std::slice::from_ref(register),
            SelectedConstraint::Class(class) => class,
            SelectedConstraint::Indirect | SelectedConstraint::Spilled if is_referenced(index) => {
                asm_info.general_registers
            }
            SelectedConstraint::Tied(output) => {
                aliases.push((index, output));
                continue;
            }
            _ => continue,
        };
        let get_address = |index: usize| {
            let operand = &statement.operands[index];
            operand.argument.filter(|_| operand.choice == SelectedConstraint::Indirect).map(|pointer| &pointer.parts)
        };
        if let Some(same_address_request) = requests
            .iter()
            .find(|request| get_address(index).is_some() && get_address(request.index) == get_address(index))
        {
            aliases.push((index, same_address_request.index));
            continue;
        }
        let is_tied = statement.operands.iter().any(|other| other.choice == SelectedConstraint::Tied(index));
        let is_early_clobber = operand.constraint.is_early_clobber && !matches!(class[0], Reg::X87(_));
        let mut candidates: SmallVec<Reg, 32> = class.into();
        if operand.is_in_memory() {
            // llc needs no base register to address a variable, so a template may use any register without declaring
            // the clobber.
            candidates.sort_by_key(|&register| statement.named_registers.contains(register));
        }
        requests.push(AllocationRequest {
            index,
            class: candidates,
            count: if operand.is_in_memory() { 1 } else { count_registers(statement.types, operand.ty, class[0]) },
            is_fixed: class.len() == 1,
            holds_input: operand.is_loaded() || is_tied || is_early_clobber,
            holds_output: operand.is_stored(),
        });
    }
    requests.sort_by_key(|request| request.class.len());
    // Outputs share registers with inputs only if necessary, which tolerates a missing early-clobber `&`.
    if !try_assign_registers(statement, &requests, false) && !try_assign_registers(statement, &requests, true) {
        let constraints: Vec<_> = statement.operands.iter().map(|operand| operand.constraint.text).collect();
        let constraints = constraints.join(",");
        return Err(InlineAsmError::Unsupported(format!(
            "register allocation failed for inline assembly constraints `{constraints}`"
        )));
    }
    for (index, source) in aliases {
        statement.operands[index].registers = statement.operands[source].registers.clone();
    }
    Ok(())
}

fn try_assign_registers(statement: &mut Statement, requests: &[AllocationRequest], may_share: bool) -> bool {
    let (mut inputs, mut outputs) = (RegSet::EMPTY, RegSet::EMPTY);
    for request in requests {
        let is_free = |&register: &Reg| match register {
            // x87 outputs are numbered independently of inputs, and must be contiguous on the stack.
            Reg::X87(_) => !if request.holds_output { outputs } else { inputs }.contains(register),
            _ => {
                let conflicts_with_input = inputs.contains(register) && (request.holds_input || !may_share);
                let conflicts_with_output = outputs.contains(register) && (request.holds_output || !may_share);
                !(statement.clobbers.contains(register) || conflicts_with_input || conflicts_with_output)
            }
        };
        let free_registers = request.class.iter().copied().filter(|register| request.is_fixed || is_free(register));
        let assigned: SmallVec<Reg, 2> = free_registers.take(request.count).collect();
        if assigned.len() < request.count {
            return false;
        }
        for &register in &assigned {
            if request.holds_input {
                inputs.insert(register);
            }
            if request.holds_output {
                outputs.insert(register);
            }
        }
        statement.operands[request.index].registers = assigned;
    }
    true
}
