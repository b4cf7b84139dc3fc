//! Moves the `.cfi` directives of a template into its function's unwind table.

use gimli::write::CallFrameInstruction as CfiInstruction;
use llc_linkage::AssemblySnippet;

use super::{InlineAsmError, split_statements};
use crate::Target;

/// Returns `template` with marker `n` in place of the directive that gives instruction `n`.
pub(super) fn extract_cfi_directives(
    target: &dyn Target,
    statement_id: usize,
    template: &[u8],
) -> Result<(Vec<u8>, Vec<CfiInstruction>), InlineAsmError> {
    let (mut text, mut instructions, mut is_in_own_procedure) = (Vec::new(), Vec::new(), false);
    for statement in split_statements(template) {
        let start = statement.iter().position(|&byte| byte == b':').map_or(0, |colon| colon + 1);
        let directive = String::from_utf8_lossy(&statement[start..]);
        let directive = directive.trim_matches(|character: char| character.is_whitespace() || character == ';');
        let is_boundary = directive.starts_with(".cfi_startproc") || directive.starts_with(".cfi_endproc");
        is_in_own_procedure ^= is_boundary;
        let Some(directive) = directive.strip_prefix(".cfi_").filter(|_| !is_in_own_procedure && !is_boundary) else {
            text.extend(statement);
            continue;
        };
        text.extend(&statement[..start]);
        text.extend(AssemblySnippet::format_marker(statement_id, instructions.len()).bytes().chain(*b"\n"));
        instructions.push(parse_directive(target, directive).ok_or_else(|| {
            InlineAsmError::Unsupported(format!("the directive `.cfi_{directive}` is not supported in inline assembly"))
        })?);
    }
    Ok((text, instructions))
}

fn parse_directive(target: &dyn Target, directive: &str) -> Option<CfiInstruction> {
    let registers = target.get_encoder().get_register_info();
    let fields: Vec<&str> = directive.split([' ', '\t', ',']).filter(|field| !field.is_empty()).collect();
    let parse_register = |name: &str| match name.trim_start_matches('%').to_ascii_lowercase().as_str() {
        "rip" => Some(gimli::Register(registers.dwarf_return_address)),
        name if let Ok(number) = name.parse() => Some(gimli::Register(number)),
        name => {
            let register = target.get_asm_syntax().parse_register(name)?;
            (!matches!(register, crate::Reg::X87(_))).then(|| registers.to_dwarf_register(register))
        }
    };
    let parse_offset = |text: &str| text.parse::<i32>().ok();
    Some(match fields[..] {
        ["undefined", register] => CfiInstruction::Undefined(parse_register(register)?),
        ["same_value", register] => CfiInstruction::SameValue(parse_register(register)?),
        ["register", register, holder] => CfiInstruction::Register(parse_register(register)?, parse_register(holder)?),
        ["def_cfa", register, offset] => CfiInstruction::Cfa(parse_register(register)?, parse_offset(offset)?),
        ["def_cfa_register", register] => CfiInstruction::CfaRegister(parse_register(register)?),
        ["def_cfa_offset", offset] => CfiInstruction::CfaOffset(parse_offset(offset)?),
        ["offset", register, offset] => {
            CfiInstruction::Offset(parse_register(register)?, parse_offset(offset).filter(|it| it % 8 == 0)?)
        }
        ["remember_state"] => CfiInstruction::RememberState,
        ["restore_state"] => CfiInstruction::RestoreState,
        // These describe a template's own pushes. The CFA is based on the frame pointer, which they do not change.
        ["adjust_cfa_offset" | "rel_offset" | "restore", ..] => CfiInstruction::ArgsSize(0),
        _ => return None,
    })
}
