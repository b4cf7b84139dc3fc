//! The slots through which a function passes values to and from the registers of a template.

use llc_ir::{Type, Types};
use smallvec::SmallVec;

use super::InlineAsmError;
use super::constraint::ConstraintRole;
use super::operand::{Operand, SelectedConstraint, Statement};
use crate::clif::{self, InstBuilder, types};
use crate::repr::{self, Parts, Representation};
use crate::{Address, Builder, Reg, RegisterInfo, Slot};

#[derive(Clone, Copy)]
pub enum RegisterLocation {
    /// See [`Builder::get_operand_slot`].
    OperandSlot(u32),
    /// For a register or a size that the machine-code stage does not track.
    Stack(Slot),
}

/// A register that is loaded before the template, or stored after it.
pub struct RegisterTransfer {
    pub register: Reg,
    pub location: RegisterLocation,
    pub is_input: bool,
    pub is_output: bool,
    pub input_size: u8,
    pub output_size: u8,
    /// The value of an output with an operand slot, once it has been loaded.
    value: Option<clif::Value>,
}

pub struct OperandBuffer<'a> {
    pub statement: &'a Statement<'a>,
    /// x87 registers are in the order of the stack, from its top.
    pub transfers: Vec<RegisterTransfer>,
    /// The operand index of each flag output, and the register that receives it.
    pub condition_registers: Vec<(usize, Reg)>,
    /// Receives the index of the taken `callbr` destination.
    pub exit_register: Option<Reg>,
    stack_pointer: Reg,
}

impl<'a> OperandBuffer<'a> {
    pub(super) fn new(builder: &mut Builder, statement: &'a Statement<'a>) -> Result<Self, InlineAsmError> {
        let RegisterInfo { stack_pointer, frame_pointer, .. } = *builder.target.get_encoder().get_register_info();
        let asm_info = builder.target.get_asm_syntax().get_asm_info();
        let mut buffer = Self {
            statement,
            transfers: Vec::new(),
            condition_registers: Vec::new(),
            exit_register: None,
            stack_pointer,
        };
        for operand in statement.operands.iter().filter(|operand| operand.is_loaded() || operand.is_stored()) {
            for &register in &operand.registers {
                buffer.add_transfer(register, operand.is_loaded(), statement.get_transfer_size(operand));
            }
        }
        let is_output =
            |register| statement.operands.iter().any(|it| it.is_stored() && it.registers.contains(&register));
        let mut free_registers =
            asm_info.general_registers.iter().copied().filter(|&it| it != frame_pointer && !is_output(it));
        let mut allocate_output = |buffer: &mut Self| {
            let register = free_registers.next().inspect(|&register| buffer.add_transfer(register, false, 8));
            register.ok_or_else(|| InlineAsmError::Unsupported("the inline assembly has too many outputs".into()))
        };
        buffer.exit_register = (statement.label_count > 0).then(|| allocate_output(&mut buffer)).transpose()?;
        for (index, operand) in statement.operands.iter().enumerate() {
            if matches!(operand.choice, SelectedConstraint::Condition(_)) {
                let register = allocate_output(&mut buffer)?;
                buffer.condition_registers.push((index, register));
            }
        }
        buffer.transfers.retain(|transfer| transfer.register != stack_pointer);
        buffer.transfers.sort_by_key(|transfer| transfer.register.get_number());
        let mut slot_indices = 0..;
        for transfer in &mut buffer.transfers {
            let (register, size) = (transfer.register, transfer.input_size.max(transfer.output_size));
            let is_tracked = if let Reg::Int(_) = register {
                register != frame_pointer
            } else {
                asm_info.vector_registers.contains(&register)
            };
            transfer.location = match is_tracked && size <= 16 {
                true => RegisterLocation::OperandSlot(slot_indices.next().unwrap_or_default()),
                false => RegisterLocation::Stack(builder.allocate_temporary(size.max(16).into(), 16)),
            };
        }
        Ok(buffer)
    }

    fn add_transfer(&mut self, register: Reg, is_input: bool, size: u8) {
        if !self.has_register(register) {
            let (location, value) = (RegisterLocation::OperandSlot(0), None);
            self.transfers.push(RegisterTransfer {
                register,
                location,
                is_input: false,
                is_output: false,
                input_size: 0,
                output_size: 0,
                value,
            });
        }
        for transfer in self.transfers.iter_mut().filter(|transfer| transfer.register == register) {
            let (flag, current_size) = match is_input {
                true => (&mut transfer.is_input, &mut transfer.input_size),
                false => (&mut transfer.is_output, &mut transfer.output_size),
            };
            (*flag, *current_size) = (true, size.max(*current_size));
        }
    }

    pub fn has_register(&self, register: Reg) -> bool {
        self.transfers.iter().any(|transfer| transfer.register == register)
    }

    /// Returns the transfer of the register that has the byte at `value_offset` of `operand`, and the offset in it.
    fn locate_byte(&self, operand: &Operand, value_offset: u64) -> (&RegisterTransfer, u64) {
        match operand.registers[0] {
            Reg::Int(_) => (self.get_transfer(operand.registers[value_offset as usize / 8]), value_offset % 8),
            register => (self.get_transfer(register), value_offset),
        }
    }

    fn get_transfer(&self, register: Reg) -> &RegisterTransfer {
        self.transfers.iter().find(|transfer| transfer.register == register).expect("`register` is an operand")
    }

    /// Stores `parts`, the value of `operand` in memory order.
    fn store_parts(&self, builder: &mut Builder, operand: &Operand, parts: &[clif::Value], size: u64) {
        let mut pieces: Parts =
            parts.iter().flat_map(|&part| widen_to_words(builder, part, operand.registers[0])).collect();
        let (transfer, mut byte_offset) = (self.get_transfer(operand.registers[0]), 0);
        if let (Reg::Vector(_), RegisterLocation::OperandSlot(_)) = (transfer.register, transfer.location) {
            pieces = Parts::from([build_vector(builder, &pieces)]);
        }
        for piece in pieces {
            if byte_offset < size {
                let address = match self.locate_byte(operand, byte_offset) {
                    (&RegisterTransfer { location: RegisterLocation::OperandSlot(index), .. }, _) => {
                        builder.get_operand_slot(index)
                    }
                    (&RegisterTransfer { location: RegisterLocation::Stack(slot), .. }, offset) => {
                        Address::from(slot).add_offset(offset)
                    }
                };
                builder.emit_store(piece, address);
            }
            byte_offset += u64::from(builder.get_value_type(piece).bytes());
        }
    }

    /// Loads each output that has an operand slot.
    pub(super) fn load_registers(mut self, builder: &mut Builder) -> Self {
        for transfer in self.transfers.iter_mut().filter(|transfer| transfer.is_output) {
            if let RegisterLocation::OperandSlot(index) = transfer.location {
                let ty = if let Reg::Int(_) = transfer.register { types::I64 } else { types::I64X2 };
                transfer.value = Some(builder.emit_operand_load(index, ty));
            }
        }
        self
    }

    pub(super) fn get_exit_index(&self, builder: &mut Builder) -> Option<clif::Value> {
        Some(builder.emit_resize(types::I32, self.get_transfer(self.exit_register?).value?, false))
    }

    /// Returns the value of type `ty` at `value_offset` in the output `operand`.
    fn read_output(&self, builder: &mut Builder, operand: &Operand, ty: clif::Type, value_offset: u64) -> clif::Value {
        let (transfer, offset) = self.locate_byte(operand, value_offset);
        match (transfer.location, transfer.value) {
            (RegisterLocation::Stack(slot), _) => builder.emit_load(ty, Address::from(slot).add_offset(offset)),
            (_, None) => unreachable!("the registers are loaded before they are read"),
            (_, Some(vector)) if ty.is_vector() => builder.emit_bitcast(ty, vector),
            (_, Some(vector)) if builder.get_value_type(vector).is_vector() => {
                let lanes = builder.emit_bitcast(repr::get_chunk_type(ty), vector);
                builder.ins().extractlane(lanes, (offset / u64::from(ty.bytes())) as u8)
            }
            (_, Some(word)) => {
                let shifted = if offset == 0 { word } else { builder.ins().ushr_imm_u(word, 8 * offset as i64) };
                let bits = builder.emit_resize(ty.as_int(), shifted, false);
                builder.emit_bitcast(ty, bits)
            }
        }
    }

    pub(super) fn store_inputs(&self, builder: &mut Builder) -> Result<(), InlineAsmError> {
        let mut inputs =
            self.statement.operands.iter().filter(|operand| operand.is_loaded() && !operand.registers.is_empty());
        inputs.try_for_each(|operand| self.store_input(builder, operand))
    }

    fn store_input(&self, builder: &mut Builder, operand: &Operand) -> Result<(), InlineAsmError> {
        let argument = operand.argument.expect("an input has an argument");
        if operand.is_in_memory() {
            let address = if operand.choice == SelectedConstraint::Indirect {
                argument.parts[0]
            } else {
                spill_input(builder, operand)?
            };
            self.store_parts(builder, operand, &[address], 8);
            return Ok(());
        }
        get_part_types(builder.types, operand.ty)?;
        if operand.registers[0] == self.stack_pointer {
            let is_stack_pointer = builder.is_stack_pointer(argument.parts[0]);
            let create_error =
                || InlineAsmError::Unsupported("an input of inline assembly cannot set the stack pointer".into());
            return if is_stack_pointer || argument.constant.is_some() { Ok(()) } else { Err(create_error()) };
        }
        self.store_parts(builder, operand, &argument.parts, builder.types.get_store_size(operand.ty));
        Ok(())
    }

    /// Stores the indirect outputs, and returns the call's result.
    pub(super) fn load_outputs(&self, builder: &mut Builder) -> Result<Parts, InlineAsmError> {
        self.statement.build_result(builder, |builder, index| self.load_output(builder, index))
    }

    fn load_output(&self, builder: &mut Builder, index: usize) -> Result<Parts, InlineAsmError> {
        let operand = &self.statement.operands[index];
        if let Some(pointer) = operand.argument {
            self.store_indirect_output(builder, operand, pointer.parts[0].into());
            return Ok(Parts::new());
        }
        let (mut parts, mut byte_offset) = (Parts::new(), 0);
        for ty in get_part_types(builder.types, operand.ty)? {
            parts.push(match self.condition_registers.iter().find(|entry| entry.0 == index) {
                Some(&(_, register)) => {
                    let word = self.get_transfer(register).value.expect("a flag output has an operand slot");
                    let condition_value = builder.emit_resize(types::I8, word, false);
                    builder.emit_resize(ty, condition_value, false)
                }
                None => self.load_part(builder, operand, ty, byte_offset),
            });
            byte_offset += u64::from(ty.bytes());
        }
        // The bits above a scalar's width must be zero.
        let scalar = builder.types.get_lane_type(operand.ty);
        let (bits, last_index) = (builder.types.get_bit_width(scalar), parts.len() - 1);
        let ty = builder.get_value_type(parts[last_index]);
        if ty.is_int() && !bits.is_multiple_of(ty.bits().into()) {
            parts[last_index] = builder.ins().band_imm_u(parts[last_index], (u64::MAX >> (64 - bits % 64)) as i64);
        }
        Ok(parts)
    }

    fn load_part(&self, builder: &mut Builder, operand: &Operand, ty: clif::Type, byte_offset: u64) -> clif::Value {
        match *operand.registers {
            [register] if register == self.stack_pointer && ty.is_int() => {
                let pointer = builder.emit_stack_pointer();
                builder.emit_resize(ty, pointer, false)
            }
            [Reg::Int(_), ..] if ty.is_vector() => {
                let mut vector = builder.emit_vector_constant(types::I64X2, 0);
                for lane in 0..operand.registers.len() as u8 {
                    let word = self.read_output(builder, operand, types::I64, 8 * u64::from(lane));
                    vector = builder.ins().insertlane(vector, word, lane);
                }
                builder.emit_bitcast(ty, vector)
            }
            _ => self.read_output(builder, operand, ty, byte_offset),
        }
    }

    fn store_indirect_output(&self, builder: &mut Builder, operand: &Operand, destination: Address) {
        for (byte_offset, ty) in repr::split_into_accesses(builder.types.get_store_size(operand.ty)) {
            let piece = self.load_part(builder, operand, ty, byte_offset);
            builder.emit_store(piece, destination.add_offset(byte_offset));
        }
    }
}

impl Statement<'_> {
    /// Returns the number of bytes that are loaded or stored for each register of `operand`.
    pub fn get_transfer_size(&self, operand: &Operand) -> u8 {
        match operand.registers[0] {
            Reg::Int(_) => 8,
            Reg::Vector(_) => self.types.get_store_size(operand.ty).next_power_of_two().max(8) as u8,
            Reg::X87(_) => self.types.get_store_size(operand.ty).next_power_of_two() as u8,
        }
    }

    /// Combines the parts that `load_output` returns for each register output into the call's result.
    fn build_result(
        &self,
        builder: &mut Builder,
        mut load_output: impl FnMut(&mut Builder, usize) -> Result<Parts, InlineAsmError>,
    ) -> Result<Parts, InlineAsmError> {
        let mut values = Vec::new();
        for index in (0..self.operands.len()).filter(|&index| self.operands[index].is_stored()) {
            let parts = load_output(builder, index)?;
            if self.operands[index].is_result() {
                values.push(parts);
            }
        }
        if repr::get_representation(self.types, self.result_type) != Representation::Memory {
            return Ok(values.into_iter().flatten().collect());
        }
        // A vector's last chunk may extend past the end of the struct.
        let copy = Address::from(builder.create_slot(self.types.get_store_size(self.result_type) + 16, 16));
        for (parts, (_, offset)) in values.iter().zip(repr::iter_members(self.types, self.result_type)) {
            store_parts(builder, parts, copy.add_offset(offset));
        }
        Ok(Parts::from([builder.emit_address(copy)]))
    }
}

/// Emits a statement with a blank template: each output is the previous value of its register.
pub(super) fn emit_blank_statement(
    builder: &mut Builder,
    statement: &Statement,
    has_side_effects: bool,
) -> Result<Parts, InlineAsmError> {
    builder.ins().sequence_point();
    let inputs = || statement.operands.iter().filter(|operand| operand.has_role(ConstraintRole::Input));
    // Benchmarks require the inputs to be computed, and Cranelift eliminates unused values.
    for argument in inputs().filter(|_| has_side_effects).filter_map(|operand| operand.argument) {
        for &part in argument.parts.iter().filter(|_| argument.constant.is_none() && !argument.ty.is_pointer()) {
            if builder.get_defining_inst(part).is_some() {
                let sink = builder.get_scratch_slot();
                builder.emit_store(part, sink);
            }
        }
    }
    statement.build_result(builder, |builder, index| {
        let output = &statement.operands[index];
        let source = inputs().find(|input| !input.registers.is_empty() && input.registers == output.registers);
        if let Some(argument) = source.and_then(|input| input.argument)
            && argument.ty == output.ty
            && output.is_result()
            && source.is_some_and(|input| !input.is_in_memory())
        {
            return Ok(argument.parts.clone());
        }
        let mut buffer = OperandBuffer::new(builder, statement)?;
        if let Some(input) = source {
            buffer.store_input(builder, input)?;
        } else if *output.registers == [builder.target.get_encoder().get_register_info().frame_pointer] {
            let frame = builder.emit_address(Address::FRAME_RECORD);
            buffer.store_parts(builder, output, &[frame], 8);
        }
        buffer = buffer.load_registers(builder);
        buffer.load_output(builder, index)
    })
}

/// Returns the part types of `ty`, or an error if its concatenated parts differ from its memory representation.
fn get_part_types(types: &Types, ty: Type) -> Result<SmallVec<clif::Type, 4>, InlineAsmError> {
    let is_contiguous = match repr::get_representation(types, ty) {
        Representation::Scalar(_) | Representation::Limbs(_) | Representation::Lanes { lanes: 1, .. } => true,
        Representation::Simd { .. } => types.get_lane_type(ty) != Type::I1,
        Representation::Lanes { .. } | Representation::Members | Representation::Memory | Representation::Empty => {
            false
        }
    };
    if !is_contiguous {
        return Err(InlineAsmError::Unsupported(format!(
            "unsupported inline assembly operand type `{}`",
            types.display_type(ty)
        )));
    }
    let mut parts = SmallVec::new();
    repr::for_each_part(types, ty, &mut |part| parts.push(part));
    Ok(parts)
}

/// Converts `part` to values of at least 64 bits. A store narrower than the register's load would cause a
/// store-forwarding stall.
fn widen_to_words(builder: &mut Builder, part: clif::Value, register: Reg) -> Parts {
    let ty = builder.get_value_type(part);
    match register {
        Reg::Int(_) if ty.is_vector() => {
            let words = builder.emit_bitcast(types::I64X2, part);
            (0..2).map(|lane| builder.ins().extractlane(words, lane)).collect()
        }
        Reg::Int(_) if ty == types::F64 => Parts::from([builder.emit_bitcast(types::I64, part)]),
        _ if ty.bytes() >= 8 => Parts::from([part]),
        Reg::Vector(_) if ty.is_float() => Parts::from([part]),
        _ => {
            let bits = builder.emit_bitcast(ty.as_int(), part);
            Parts::from([builder.emit_resize(types::I64, bits, false)])
        }
    }
}

/// Returns a vector whose low lanes are `pieces`, which have one type.
fn build_vector(builder: &mut Builder, pieces: &[clif::Value]) -> clif::Value {
    let ty = builder.get_value_type(pieces[0]);
    if ty.is_vector() {
        return pieces[0];
    }
    let first = builder.ins().scalar_to_vector(repr::get_chunk_type(ty), pieces[0]);
    (1..).zip(&pieces[1..]).fold(first, |vector, (lane, &piece)| builder.ins().insertlane(vector, piece, lane))
}

fn store_parts(builder: &mut Builder, parts: &[clif::Value], mut address: Address) {
    for &part in parts {
        builder.emit_store(part, address);
        address = address.add_offset(builder.get_value_type(part).bytes().into());
    }
}

/// Copies the input `operand` to a temporary slot, and returns its address.
fn spill_input(builder: &mut Builder, operand: &Operand) -> Result<clif::Value, InlineAsmError> {
    let parts = &operand.argument.expect("an input has an argument").parts;
    if repr::get_representation(builder.types, operand.ty) == Representation::Memory {
        return Ok(parts[0]);
    }
    let size: u64 = get_part_types(builder.types, operand.ty)?.iter().map(|ty| u64::from(ty.bytes())).sum();
    let align = builder.types.get_abi_align(operand.ty).to_bytes().max(16);
    let copy = builder.allocate_aligned_temporary(size, align);
    store_parts(builder, parts, copy);
    Ok(builder.emit_address(copy))
}
