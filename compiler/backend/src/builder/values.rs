//! Constants, integer width conversions, loads and stores.

use super::Builder;
use crate::Address;
use crate::clif::{self, InstBuilder, InstructionData, MemFlagsData, types};

impl Builder<'_> {
    #[inline]
    pub fn get_value_type(&self, value: clif::Value) -> clif::Type {
        self.func.dfg.value_type(value)
    }

    /// Emits an integer constant of type `ty` from the low bits of `bits`.
    #[inline]
    pub fn emit_int_constant(&mut self, ty: clif::Type, bits: i64) -> clif::Value {
        self.ins().iconst(ty, bits & (u64::MAX >> (64 - ty.bits())) as i64)
    }

    pub fn emit_vector_constant(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        let constant = self.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
        self.ins().vconst(ty, constant)
    }

    /// Emits a constant of any type `ty` from the bit pattern `bits`.
    pub fn emit_constant(&mut self, ty: clif::Type, bits: u128) -> clif::Value {
        match ty {
            types::F32 => self.ins().f32const(clif::immediates::Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(clif::immediates::Ieee64::with_bits(bits as u64)),
            _ if ty.is_vector() => self.emit_vector_constant(ty, bits),
            _ => self.emit_int_constant(ty, bits as i64),
        }
    }

    /// Returns the instruction that defines `value`.
    #[inline]
    pub fn get_defining_inst(&self, value: clif::Value) -> Option<InstructionData> {
        Some(self.func.dfg.insts[self.func.dfg.value_def(value).inst()?])
    }

    /// Returns the bits of `value` if it is an integer constant.
    #[inline]
    pub fn get_int_constant(&self, value: clif::Value) -> Option<u64> {
        match self.get_defining_inst(value)? {
            InstructionData::UnaryImm { imm, .. } => Some(imm.bits() as u64),
            _ => None,
        }
    }

    pub fn emit_bitcast(&mut self, ty: clif::Type, value: clif::Value) -> clif::Value {
        let flags = MemFlagsData::new().with_endianness(clif::Endianness::Little);
        if self.get_value_type(value) == ty { value } else { self.ins().bitcast(ty, flags, value) }
    }

    /// Truncates or extends the integer `value` to `ty`.
    pub fn emit_resize(&mut self, ty: clif::Type, value: clif::Value, signed: bool) -> clif::Value {
        let source_type = self.get_value_type(value);
        if source_type == ty {
            value
        } else if let Some(bits) = self.get_int_constant(value).filter(|_| ty != types::I128) {
            self.emit_int_constant(
                ty,
                if signed { llc_ir::fold::sign_extend(bits.into(), source_type.bits()) as i64 } else { bits as i64 },
            )
        } else if let Some(extended) =
            self.find_extending_load(value, signed).filter(|_| ty != types::I128 && ty.bits() > source_type.bits())
        {
            self.emit_resize(ty, extended, signed)
        } else if source_type.bits() > ty.bits() {
            self.ins().ireduce(ty, value)
        } else if signed {
            self.ins().sextend(ty, value)
        } else {
            self.ins().uextend(ty, value)
        }
    }

    /// Returns the `i64` that [`Self::emit_extending_load`] truncated to `value`, if its extension matches `signed`.
    fn find_extending_load(&self, value: clif::Value, signed: bool) -> Option<clif::Value> {
        let InstructionData::Unary { opcode: clif::Opcode::Ireduce, arg } = self.get_defining_inst(value)? else {
            return None;
        };
        (Some(self.get_defining_inst(arg)?.opcode()) == get_extending_load_opcode(self.get_value_type(value), signed))
            .then_some(arg)
    }

    /// Like [`Self::emit_load`], but [`Self::emit_resize`] can then extend the integer result without an instruction.
    pub fn emit_extending_load(&mut self, ty: clif::Type, address: Address, signed: bool) -> clif::Value {
        let Some(opcode) = get_extending_load_opcode(ty, signed).filter(|_| !self.must_split_access(ty, address))
        else {
            return self.emit_load(ty, address);
        };
        let ((base, offset), flags) = (self.split_address(address), self.get_memory_flags());
        let flags = self.func.dfg.mem_flags.insert_unchecked(flags);
        let (load, dfg) = self.ins().Load(opcode, types::I64, flags, offset.into(), base);
        let extended = dfg.first_result(load);
        self.ins().ireduce(ty, extended)
    }

    #[inline]
    pub fn emit_load(&mut self, ty: clif::Type, address: Address) -> clif::Value {
        if self.must_split_access(ty, address) {
            return self.emit_split_load(ty, address);
        }
        let (base, offset) = self.split_address(address);
        let flags = self.get_memory_flags();
        self.ins().load(ty, flags, base, offset)
    }

    #[inline]
    pub fn emit_store(&mut self, value: clif::Value, address: Address) {
        if self.must_split_access(self.get_value_type(value), address) {
            return self.emit_split_store(value, address);
        }
        let (base, offset) = self.split_address(address);
        let flags = self.get_memory_flags();
        self.ins().store(flags, value, base, offset);
    }

    #[inline]
    pub fn get_memory_flags(&self) -> MemFlagsData {
        MemFlagsData::new().with_notrap().with_volatile(self.is_volatile).with_alias_region(Some(self.alias_region))
    }
}

fn get_extending_load_opcode(ty: clif::Type, signed: bool) -> Option<clif::Opcode> {
    use clif::Opcode::*;
    match (ty, signed) {
        (types::I8, _) => Some(if signed { Sload8 } else { Uload8 }),
        (types::I16, _) => Some(if signed { Sload16 } else { Uload16 }),
        (types::I32, _) => Some(if signed { Sload32 } else { Uload32 }),
        _ => None,
    }
}
