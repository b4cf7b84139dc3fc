//! Folds a load into the instruction that uses its result.

use llc_backend::machine::{FIRST_VECTOR, Instruction, InstructionKind, Window};
use llc_linkage::CodeRelocation;
use object::elf;

use super::effects::{MOV_LOAD, MOV_STORE, create_instruction, parse_instruction};
use super::fields::{Fields, Operand};
use super::forms::find_form;
use super::parsed::{CMP, Parsed, reads_besides_rm};

/// `load` defines `register` only for `user`.
pub fn fold_load(window: &mut Window, load: &Parsed, user: &Parsed, register: u8) -> Option<Instruction> {
    let (mut load, number) = (load.clone(), register & 15);
    let is_reload = load.instruction.slot != 0 && matches!(load.instruction.kind, InstructionKind::Reload { .. });
    let may_narrow = is_reload || !window.has_volatile_accesses;
    let is_branch = user.fields.opcode == 0xff && matches!(user.fields.reg & 7, 2 | 4);
    let fields = if register >= FIRST_VECTOR {
        Some(user.fields).filter(|user| can_fold_vector_load(&load.fields, user, may_narrow))?
    } else if is_branch {
        (load.get_loaded_size() == Some(8) && can_fold_target(window, register)).then_some(user.fields)?
    } else {
        let loaded_size = load.get_loaded_size()?;
        let mut user = Parsed { fields: move_to_rm(user.fields, register)?, ..user.clone() };
        if may_narrow && let Some(byte) = find_tested_byte(&user, loaded_size).filter(|&byte| byte == 0 || !is_reload) {
            match (&mut load.fields.rm, &mut load.relocation) {
                (_, Some(relocation)) => relocation.addend += i64::from(byte),
                (Operand::Memory(address), _) if byte == 0 || load.instruction.slot == 0 => {
                    address.displacement = address.displacement.checked_add(byte.into())?
                }
                _ => return None,
            }
            let (immediate, rm) = (user.fields.immediate >> (8 * byte), user.fields.rm);
            user.fields = Fields { opcode: 0xf6, rm, immediate, immediate_size: 1, ..Fields::default() };
        }
        let read_size = user.get_operand_size();
        (read_size == loaded_size || read_size < loaded_size && may_narrow).then_some(user.fields)?
    };
    let rm_usage = find_form(&fields)?.usages[1];
    if fields.rm != Operand::Register(number)
        || rm_usage.get_mask_index(number) != register
        || rm_usage.is_written()
        || reads_besides_rm(fields, register)
    {
        return None;
    }
    let combined = load.create_with_operand(window, fields);
    Some(if is_branch { keep_branch_effects(combined, &user.instruction, register) } else { combined })
}

/// Folds the load of a GOT entry at `index` into the call of `window`, which linkers can then make direct.
pub fn fold_got_load(window: &mut Window, index: usize) -> Option<Instruction> {
    let (load, call) = (window.function.instructions[index], *window.get_instruction());
    let relocation = window.function.get_relocation(&load).filter(|it| it.r_type == elf::R_X86_64_REX_GOTPCRELX.0)?;
    let register = load.writes.trailing_zeros() as u8;
    let (fields, _) = parse_instruction(&call)?;
    if fields.rm != Operand::Register(register) || !can_fold_target(window, register) {
        return None;
    }
    let relocation = CodeRelocation { offset: 2, r_type: elf::R_X86_64_GOTPCRELX.0, ..relocation.clone() };
    let combined = create_instruction(&Fields { rm: Operand::RipRelative(0), ..fields });
    let combined = Instruction { relocation: window.function.add_relocation(relocation), ..combined };
    Some(keep_branch_effects(combined, &call, register))
}

/// Whether the indirect call or jump of `window` may read its target from memory instead of `register`.
fn can_fold_target(window: &Window, register: u8) -> bool {
    let is_call = window.get_instruction().kind == InstructionKind::Call;
    !(window.hardens_branches || is_call && window.function.shared_call_targets >> register & 1 != 0)
}

/// Gives `combined` the registers of the calling convention of `original`, whose target was in `register`.
fn keep_branch_effects(combined: Instruction, original: &Instruction, register: u8) -> Instruction {
    Instruction { reads: combined.reads | original.reads & !(1 << register), writes: original.writes, ..combined }
}

/// Returns `user`, an integer instruction with a memory form, rewritten to have `register` in its `rm` field.
fn move_to_rm(user: Fields, register: u8) -> Option<Fields> {
    let Operand::Register(rm) = user.rm else { return None };
    let exchanged = Fields { reg: rm, rm: Operand::Register(register), ..user };
    Some(match user.opcode {
        0x84 | 0x85 if rm == user.reg => {
            let opcode = if user.opcode == 0x84 { 0x80 } else { 0x83 };
            Fields { opcode, reg: CMP, immediate: 0, immediate_size: 1, ..user }
        }
        0x84 | 0x85 if user.reg == register => exchanged,
        ..0x40 | MOV_STORE if rm != register && user.reg == register => Fields { opcode: user.opcode ^ 2, ..exchanged },
        ..0x40 | 0x63 | 0x69 | 0x6b | 0x80 | 0x81 | 0x83..=0x85 | MOV_LOAD | 0xf6 | 0xf7 => user,
        0x140..=0x14f | 0x16e | 0x1af | 0x1b6 | 0x1b7 | 0x1be | 0x1bf => user,
        _ => return None,
    })
}

/// If `user` tests bits in only one of the low `loaded_size` bytes, returns the index of that byte. The sign flag of a
/// test of the byte alone would differ for a mask with its top bit.
fn find_tested_byte(user: &Parsed, loaded_size: u8) -> Option<u8> {
    let Fields { opcode: 0xf7, reg: 0, immediate: mask @ 1.., .. } = user.fields else { return None };
    let byte = mask.trailing_zeros() as u8 / 8;
    (byte < loaded_size && mask >> (8 * byte) < 0x80).then_some(byte)
}

/// Without VEX only scalar operations accept an unaligned address.
fn can_fold_vector_load(load: &Fields, user: &Fields, may_narrow: bool) -> bool {
    let scalar_prefix = match user.opcode {
        0x12e | 0x12f if user.has_operand_size_prefix => 0xf2,
        0x12e | 0x12f => 0xf3,
        0x12c | 0x12d | 0x151 | 0x158..=0x15a | 0x15c..=0x15f | 0x1c2 => user.repeat_prefix,
        _ => 0,
    };
    let is_packed = user.repeat_prefix == 0
        && matches!(user.opcode, 0x154..=0x159 | 0x15c..=0x16d | 0x174..=0x176 | 0x1d8..=0x1fe | 0x200..=0x20b | 0x237..=0x240);
    match (load.opcode, load.repeat_prefix) {
        (0x110, prefix @ 1..) => prefix == scalar_prefix,
        (0x16e, _) => scalar_prefix == if load.is_wide { 0xf2 } else { 0xf3 },
        (0x110 | 0x128 | 0x16f, _) => is_packed && user.is_vex() || scalar_prefix != 0 && may_narrow,
        _ => false,
    }
}
