//! Peephole rules that need liveness: cheaper forms of one instruction, and combinations with its definitions.

use llc_backend::machine::{FLAGS, Instruction, InstructionKind, Window};
use object::elf;

use super::effects::{LEA, MOV_LOAD, MOV_STORE, create_instruction};
use super::fields::{Address, Fields, Operand, RSP};
use super::load_folding::{fold_got_load, fold_load};
use super::parsed::{ADD, AND, OR, Parsed, SUB, XOR, reads_besides_rm};

/// The largest displacement that is added to the addend of a relocation or to a frame offset.
const MAX_FOLDED_DISPLACEMENT: i32 = 1 << 20;
const MOV_IMMEDIATE: u16 = 0xb8;

/// Returns the opcode of an instruction in the one-byte map without other prefixes than REX.
#[inline]
fn peek_opcode(instruction: &Instruction) -> u8 {
    instruction.bytes[usize::from(instruction.bytes[0] & 0xf0 == 0x40)]
}

pub fn simplify_instruction(window: &mut Window) -> Option<Instruction> {
    let instruction = window.get_instruction();
    if window.get_live_after() & FLAGS != 0
        || !matches!(peek_opcode(instruction), 0x25 | 0x80 | 0x81 | 0x83 | 0xb8..=0xbf)
    {
        return None;
    }
    let parsed = Parsed::new(window, window.index)?;
    let (fields, reads) = (parsed.fields, instruction.reads);
    let simplified = match (fields.opcode, fields.rm, fields.reg, fields.immediate) {
        (MOV_IMMEDIATE, _, reg, 0) => Fields { opcode: 0x31, reg, rm: Operand::Register(reg), ..Fields::default() },
        (0x81, rm @ Operand::Register(reg), AND, mask @ (0xff | 0xffff)) => {
            Fields { opcode: if mask == 0xff { 0x1b6 } else { 0x1b7 }, reg, rm, ..Fields::default() }
        }
        (0x80 | 0x83, _, operation @ (ADD | SUB), step @ (1 | -1)) => {
            let (opcode, is_decrement) = (0xfe | fields.opcode & 1, (operation == SUB) == (step == 1));
            let fields = Fields { opcode, reg: is_decrement.into(), immediate_size: 0, ..fields };
            // The carry flag that `inc` and `dec` preserve is dead.
            return Some(Instruction { reads, ..parsed.create_with_operand(window, fields) });
        }
        _ => return None,
    };
    Some(create_instruction(&simplified))
}

pub fn fold_definition(window: &mut Window, index: usize) -> Option<Instruction> {
    let instruction = &window.function.instructions[index];
    let register = (instruction.writes & !FLAGS).trailing_zeros() as u8;
    let is_store = matches!(peek_opcode(window.get_instruction()), 0x66 | 0x88 | 0x89);
    // Arithmetic folds only into a store.
    if instruction.writes & FLAGS != 0 && !is_store {
        return None;
    }
    if window.get_instruction().kind == InstructionKind::Call
        && let Some(call) = fold_got_load(window, index)
    {
        return Some(call);
    }
    let (definition, user) = (Parsed::new(window, index)?, Parsed::new(window, window.index)?);
    match (definition.fields.opcode, definition.instruction.kind) {
        (_, InstructionKind::Copy { from, .. }) => fold_copy(window, &user, register, from),
        (LEA, _) => fold_address(window, &definition, &user, register),
        (MOV_IMMEDIATE | 0xc7, _) => fold_constant(window, index, &definition, &user, register),
        _ if definition.has_memory_operand() => fold_load(window, &definition, &user, register),
        _ => fold_update(window, index, &definition, &user, register),
    }
}

/// Turns an addition to a copy of `source` into `lea`.
fn fold_copy(window: &Window, user: &Parsed, register: u8, source: u8) -> Option<Instruction> {
    let Fields { opcode, reg, rm: Operand::Register(rm), immediate, is_wide, .. } = user.fields else { return None };
    let (index, displacement) = match opcode {
        0x81 | 0x83 if reg == ADD => (None, immediate),
        0x81 | 0x83 if reg == SUB => (None, -immediate),
        0x01 if rm == register && reg != register => (Some(reg), 0),
        0x03 if reg == register && rm != register => (Some(rm), 0),
        _ => return None,
    };
    let address = Address { base: Some(source), index, log2_scale: 0, displacement: displacement.try_into().ok()? };
    let fields = Fields { opcode: LEA, reg: register, rm: Operand::Memory(address), is_wide, ..Fields::default() };
    (window.get_live_after() & FLAGS == 0 && !user.fields.has_operand_size_prefix).then(|| create_instruction(&fields))
}

/// Folds the address that `lea` computes into the memory operand that it is the base of.
fn fold_address(window: &mut Window, definition: &Parsed, user: &Parsed, register: u8) -> Option<Instruction> {
    let Operand::Memory(mut address) = user.fields.rm else { return None };
    if (address.index, address.log2_scale) == (Some(register), 0) && address.base != Some(RSP) {
        (address.base, address.index) = (address.index, address.base);
    }
    if address.base != Some(register)
        || address.index == Some(register)
        || reads_besides_rm(user.fields, register)
        || !(0..MAX_FOLDED_DISPLACEMENT).contains(&address.displacement)
        || !definition.fields.is_wide
        || user.fields.is_call()
    {
        return None;
    }
    let mut operand = definition.clone();
    match (&mut operand.fields.rm, &mut operand.relocation) {
        (Operand::RipRelative(_), Some(relocation)) if address.index.is_none() => {
            relocation.addend += i64::from(address.displacement)
        }
        (Operand::Memory(slot @ Address { base: Some(RSP), index: None, .. }), _) => {
            let displacement = Some(slot.displacement + address.displacement);
            let displacement = displacement.filter(|offset| !window.outgoing_arguments.contains(offset))?;
            *slot = Address { base: slot.base, displacement, ..address };
        }
        // Cranelift has already folded such an address into its own instructions.
        (Operand::Memory(source), _)
            if (address.index, address.displacement) == (None, 0) && source.base != Some(RSP) => {}
        _ => return None,
    }
    Some(operand.create_with_operand(window, user.fields))
}

fn fold_constant(
    window: &mut Window,
    index: usize,
    definition: &Parsed,
    user: &Parsed,
    register: u8,
) -> Option<Instruction> {
    let (first, second) = (definition.fields, user.fields);
    let value = if first.is_wide { first.immediate } else { i64::from(first.immediate as u32) };
    if first.has_operand_size_prefix {
        return None;
    }
    // A floating-point constant.
    if second.opcode == 0x16e && second.rm == Operand::Register(register) {
        let bytes = &value.to_le_bytes()[..if second.is_wide { 8 } else { 4 }];
        let combined = create_instruction(&Fields { rm: Operand::RipRelative(0), ..second });
        let addend = i64::from(window.function.constants.add_constant(bytes, bytes.len() as u32)) - 4;
        let relocation =
            window.function.add_constant_relocation(u32::from(combined.len) - 4, elf::R_X86_64_PC32, addend);
        return Some(Instruction { relocation, ..combined });
    }
    // Cranelift prefers a memory operand to an immediate. The reverse is shorter, and may become one update of memory.
    let operation = (second.opcode >> 3) as u8;
    let immediate = if second.is_wide { i32::try_from(value).ok()? } else { value as i32 };
    let is_commutative = second.opcode & 7 == 3 && second.opcode < 0x40 && matches!(operation, ADD | OR | AND | XOR);
    if is_commutative
        && second.reg == register
        && user.has_memory_operand()
        && !user.is_addressed_by(register)
        && !second.has_operand_size_prefix
        && window.find_previous(window.index) == Some(index)
    {
        let load = user.create_with_operand(window, Fields { opcode: MOV_LOAD, ..second });
        let (opcode, immediate_size) = if i8::try_from(immediate).is_ok() { (0x83, 1) } else { (0x81, 4) };
        let (rm, immediate) = (Operand::Register(register), immediate.into());
        let arithmetic =
            create_instruction(&Fields { opcode, reg: operation, rm, immediate, immediate_size, ..second });
        window.function.instructions[index].replace_with(load);
        window.function.instructions[window.index].replace_with(arithmetic);
    }
    None
}

/// Combines a load, `operation` and the store `user` to the same address into one update of memory.
fn fold_update(
    window: &mut Window,
    index: usize,
    operation: &Parsed,
    user: &Parsed,
    register: u8,
) -> Option<Instruction> {
    let (mut fields, store) = (operation.fields, user.fields);
    if !matches!(store.opcode, 0x88 | MOV_STORE)
        || store.reg != register
        || !user.has_memory_operand()
        || user.is_addressed_by(register)
        || window.find_previous(window.index) != Some(index)
        || window.get_live_after() & FLAGS != 0
    {
        return None;
    }
    if let (..0x40, Operand::Register(rm)) = (fields.opcode, fields.rm)
        && fields.opcode & 2 != 0
    {
        fields = Fields { opcode: fields.opcode ^ 2, reg: rm, rm: Operand::Register(fields.reg), ..fields };
    }
    let is_supported = match fields.opcode {
        opcode @ ..0x40 => matches!(opcode as u8 >> 3, ADD | OR | AND | SUB | XOR) && fields.reg != register,
        0x80 | 0x81 | 0x83 => matches!(fields.reg, ADD | OR | AND | SUB | XOR),
        0xfe | 0xff => fields.reg < 2,
        _ => false,
    };
    let size = user.get_operand_size();
    let load_index = window.find_definition(index, register).filter(|_| is_supported)?;
    let load = Parsed::new(window, load_index)?;
    if load.get_loaded_size() != Some(size) || operation.get_operand_size() < size || !load.has_same_address(user) {
        return None;
    }
    // The low bits of each of these operations depend only on the low bits of its operands.
    (fields.is_wide, fields.has_operand_size_prefix) = (store.is_wide, store.has_operand_size_prefix);
    fields.immediate_size = fields.immediate_size.min(size);
    if size == 1 {
        fields.opcode = if fields.opcode == 0x83 { 0x80 } else { fields.opcode & !1 };
    }
    window.function.instructions[load_index].delete();
    let combined = user.create_with_operand(window, fields);
    Some(Instruction { reads: combined.reads & !FLAGS, ..combined })
}
