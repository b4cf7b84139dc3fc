//! Places a statement in its function: its operands, its template's text, and the code that reads its outputs.

use std::sync::Arc;

use llc_linkage::{AssemblySnippet, SnippetLayout};

use super::cfi::extract_cfi_directives;
use super::operand::{Operand, SelectedConstraint, Statement};
use super::operand_buffer::{OperandBuffer, RegisterLocation};
use super::writer::AsmWriter;
use super::{InlineAsmError, text};
use crate::call_info::AsmCall;
use crate::machine::{FLAGS, build_register_mask};
use crate::{
    AssemblyBlock, Builder, InlineBody, InlineCode, InlineOperand, OperandRegister, Reg, RegisterSlot, TemplateLayout,
};

/// Adds the template `text` to the function's assembly, and returns the patch site that reserves its space.
pub(super) fn place_statement(
    builder: &mut Builder,
    call: &AsmCall,
    buffer: &OperandBuffer,
    text: &[u8],
) -> Result<Arc<InlineCode>, InlineAsmError> {
    let (statement, target) = (buffer.statement, builder.target);
    let (registers, asm_info) = (target.get_encoder().get_register_info(), target.get_asm_syntax().get_asm_info());
    let (text, cfi_instructions) = extract_cfi_directives(target, statement.id, text)?;
    let is_mentioned = |register| {
        statement.named_registers.contains(register)
            || statement.clobbers.contains(register)
            || buffer.has_register(register)
    };
    builder.frame.is_dynamic |= is_mentioned(registers.stack_pointer);
    builder.frame.uses_frame_pointer |= is_mentioned(registers.frame_pointer) || !cfi_instructions.is_empty();

    let index = builder.assembly.len();
    let unmeasured = SnippetLayout::default();
    let measured = call.snippet_layouts.get(index).unwrap_or(&unmeasured);
    let (cfi_offsets, label_offsets) =
        measured.marker_offsets.split_at(cfi_instructions.len().min(measured.marker_offsets.len()));
    let layout = TemplateLayout {
        size: measured.size,
        alignment: measured.alignment,
        cfi_instructions: cfi_offsets.iter().copied().zip(cfi_instructions.iter().cloned()).collect(),
        labels: call.label_blocks.iter().copied().zip(label_offsets.iter().copied()).collect(),
    };
    let text = write_template(builder, buffer, &text, cfi_instructions.len());
    builder.assembly.push(AssemblySnippet { position: builder.position, text, placement: None });

    let (mut operands, mut inputs, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
    for transfer in &buffer.transfers {
        match transfer.location {
            RegisterLocation::OperandSlot(_) => operands.push(InlineOperand {
                register: OperandRegister::Fixed(
                    transfer.register.get_mask_index().expect("only these have operand slots"),
                ),
                is_input: transfer.is_input,
                is_output: transfer.is_output,
            }),
            RegisterLocation::Stack(slot) => {
                let create_slot = |size| RegisterSlot { register: transfer.register, size, slot };
                inputs.extend(transfer.is_input.then(|| create_slot(transfer.input_size)));
                outputs.extend(transfer.is_output.then(|| create_slot(transfer.output_size)));
            }
        }
    }
    // A load pushes an x87 register, and a store pops it.
    inputs.reverse();
    let has_wide_vectors =
        inputs.iter().chain(&outputs).any(|slot| matches!(slot.register, Reg::Vector(_)) && slot.size > 16);
    let suffix = target
        .get_asm_syntax()
        .encode_cleanup(count_remaining_x87_inputs(statement, &inputs, &outputs)?, has_wide_vectors);
    let clobbers_frame_pointer =
        statement.clobbers.contains(registers.frame_pointer) || buffer.has_register(registers.frame_pointer);
    let transferred: Vec<Reg> = inputs.iter().chain(&outputs).map(|slot| slot.register).collect();
    // An undeclared clobber has no effect under `llc -O0`, which keeps variables in memory.
    let is_forgiven =
        |register: &&Reg| statement.named_registers.contains(**register) && !asm_info.callee_saved.contains(**register);
    let mut clobbers = statement.clobbers.iter().fold(FLAGS, |mask, register| mask | register.to_mask())
        | build_register_mask(asm_info.general_registers.iter().filter(is_forgiven).chain(&transferred));
    if outputs.iter().any(|slot| slot.register == registers.frame_pointer) {
        clobbers |= registers.vector_scratch.to_mask();
    }
    clobbers &= !build_register_mask(&[registers.stack_pointer, registers.frame_pointer]);
    let assembly = AssemblyBlock { index: index as u32, layout, inputs, outputs, suffix, clobbers_frame_pointer };
    Ok(Arc::new(InlineCode { operands, clobbers, body: InlineBody::Assembly(assembly) }))
}

/// Returns the template followed by the code that puts its exit index and its flag outputs in registers.
fn write_template(builder: &Builder, buffer: &OperandBuffer, template: &[u8], first_label_marker: usize) -> Vec<u8> {
    let (statement, syntax) = (buffer.statement, builder.target.get_asm_syntax());
    let (asm_info, mut writer) = (syntax.get_asm_info(), AsmWriter::new(syntax));
    let [join, end] = ["join", "end"].map(|name| format!(".Lllc_rs.asm.{}.{name}", statement.id));
    writer.write_line(template);
    if let Some(register) = buffer.exit_register {
        for exit_index in 0..=statement.label_count {
            if let Some(label) = exit_index.checked_sub(1) {
                let marker = AssemblySnippet::format_marker(statement.id, first_label_marker + label as usize);
                writer.write_line(format!(
                    "{} {join}\n{marker}{}:",
                    asm_info.jump_mnemonic,
                    statement.format_label_name(label)
                ));
                if builder.subtarget.enforces_branch_targets {
                    builder.target.get_encoder().encode_branch_target_marker(&mut writer.code);
                }
            }
            syntax.encode_move_immediate(&mut writer.code, register, exit_index as u16);
        }
        writer.write_line(format!("{join}:"));
    }
    for &(index, register) in &buffer.condition_registers {
        if let SelectedConstraint::Condition(condition) = statement.operands[index].choice {
            syntax.encode_set_condition(&mut writer.code, register, condition);
        }
    }
    if text::may_append_data(template) {
        writer.write_line(format!(
            "{} {end}\n{}\n.subsection 8191\n{end}:",
            asm_info.jump_mnemonic, asm_info.literal_pool_directive
        ));
    }
    writer.into_text()
}

/// Returns the number of inputs that the template leaves on the x87 stack below its outputs. The template pops an input
/// whose register is also an output or a clobber.
fn count_remaining_x87_inputs(
    statement: &Statement,
    inputs: &[RegisterSlot],
    outputs: &[RegisterSlot],
) -> Result<usize, InlineAsmError> {
    let [inputs, outputs] = [inputs, outputs].map(|slots| {
        slots.iter().map(|slot| slot.register).filter(|register| matches!(register, Reg::X87(_))).collect::<Vec<_>>()
    });
    if [&inputs, &outputs]
        .iter()
        .any(|stack| stack.iter().any(|register| usize::from(register.get_number()) >= stack.len()))
    {
        return Err(InlineAsmError::Invalid("the x87 operands must be at the top of the stack, without gaps".into()));
    }
    let has_variable_index = |register: Reg| {
        let is_match = |input: &Operand| {
            matches!(input.choice, SelectedConstraint::Class([_, _, ..])) && *input.registers == [register]
        };
        statement.operands.iter().any(|operand| operand.is_loaded() && is_match(operand))
    };
    let is_replaced = |register| statement.clobbers.contains(register) || outputs.contains(&register);
    Ok(inputs.into_iter().filter(|&register| has_variable_index(register) || !is_replaced(register)).count())
}
