//! Lowers operands to Cranelift values. Constants and constant offsets are rematerialised at each use, so that
//! Cranelift folds them instead of keeping them in registers.

use cranelift_entity::EntityRef;
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{self, Parts, Representation};
use llc_backend::{Address, AddressBase, AddressKind, ExternalReference};
use llc_ir::{BinaryOp, CastOp, GlobalId, Op, Type, Value};
use llc_linkage::{AccessModel, SymbolRef};

use super::Translator;
use crate::legalise::{Val, calc};

/// The offsets that are folded into a symbol's relocation addend. A larger offset could overflow the relocation.
const FOLDABLE_OFFSET_RANGE: std::ops::Range<i64> = 0..1 << 20;

#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Unbound,
    Value(Val),
    Address(Address),
}

impl Translator<'_> {
    pub fn bind_value(&mut self, node: Value, binding: Binding) {
        self.bindings[node.index()] = binding;
    }

    pub fn get_binding(&self, node: Value) -> Binding {
        self.bindings[node.index()]
    }

    #[inline]
    pub fn lower_operand(&mut self, node: Value) -> Val {
        match self.get_binding(node) {
            Binding::Value(value) => value,
            Binding::Address(address) => {
                Val::from_part(self.body.get_type(node), self.legaliser.builder.emit_address(address))
            }
            Binding::Unbound => self.lower_constant(node),
        }
    }

    pub fn lower_operands<const N: usize>(&mut self, inst: Value) -> [Val; N] {
        let operands = self.body.get_operands(inst);
        std::array::from_fn(|index| self.lower_operand(operands[index]))
    }

    /// Lowers the pointer `node` to a base and an offset, ignoring its segment.
    pub fn lower_raw_address(&mut self, node: Value) -> Address {
        match (self.get_binding(node), self.body[node].op) {
            (Binding::Address(address), _) => address,
            (Binding::Value(pointer), _) if pointer.ty == Type::PTR => pointer.get_single_part().into(),
            (_, Op::Global { global, offset }) => {
                Address::from(self.lower_global_address(global, 0)).add_offset(offset as u64)
            }
            _ => {
                calc!(self.legaliser, emit_cast({ CastOp::AddrSpaceCast }, { self.lower_operand(node) }, { Type::PTR }))
                    .get_single_part()
                    .into()
            }
        }
    }

    /// Lowers `base + offset`. The sum is materialised only if it is used as a value.
    pub(super) fn lower_constant_offset(&mut self, inst: Value, offset: i64) -> Binding {
        let address = self.lower_raw_address(self.body.get_operands(inst)[0]).add_offset(offset as u64);
        self.create_address_binding(inst, address)
    }

    /// Lowers `base + (index + constant) * scale` with the constant as a displacement, if only addresses use the sum.
    pub(super) fn try_lower_displaced_index(&mut self, inst: Value, scale: u64) -> Option<Binding> {
        let (body, &[base, sum]) = (self.body, self.body.get_operands(inst)) else { return None };
        let uses = self.uses[sum.index()];
        let is_foldable = self.is_optimising()
            && (body[sum].op, body[sum].ty, body[inst].ty) == (Op::Binary(BinaryOp::Add), Type::I64, Type::PTR)
            && uses.count == uses.index_count;
        let &[index, constant] = is_foldable.then(|| body.get_operands(sum))? else { return None };
        let displacement =
            i32::try_from(body.get_scalar_bits(constant)? as i64).ok()?.checked_mul(scale.try_into().ok()?)?;
        let (base, index) = (self.lower_operand(base), self.lower_operand(index));
        let address = Address::from(self.lower_indexed_address(Type::PTR, base, index, scale).get_single_part());
        Some(self.create_address_binding(inst, address.add_offset(i64::from(displacement) as u64)))
    }

    fn create_address_binding(&mut self, inst: Value, address: Address) -> Binding {
        if self.uses[inst.index()].count == 0 || matches!(address.base, AddressBase::Slot(_)) {
            return Binding::Address(address);
        }
        Binding::Value(Val::from_part(self.body.get_type(inst), self.legaliser.builder.emit_address(address)))
    }

    pub fn lower_global_address(&mut self, global: GlobalId, offset: i64) -> clif::Value {
        let (cx, symbol) = (self.cx, SymbolRef::Global(global));
        let is_thread_local = cx.module.globals[global].thread_local.is_some();
        let base = if is_thread_local && cx.plan.emulates_tls {
            let control = self.legaliser.builder.emit_symbol_address(symbol, cx.plan.get_address_access(global));
            self.legaliser.builder.emit_runtime_call("__emutls_get_address", &[control], &[types::I64])[0]
        } else if is_thread_local {
            cx.target.emit_tls_address(&mut self.legaliser.builder, global, cx.plan.select_tls_model(global))
        } else {
            match cx.plan.get_address_access(global) {
                AccessModel::Direct if FOLDABLE_OFFSET_RANGE.contains(&offset) => {
                    return self.legaliser.builder.emit_symbol_value(
                        ExternalReference::Address(AddressKind::Symbol(symbol, AccessModel::Direct)),
                        offset,
                        true,
                    );
                }
                access => self.legaliser.builder.emit_symbol_address(symbol, access),
            }
        };
        self.legaliser.builder.emit_address(Address::from(base).add_offset(offset as u64))
    }

    pub(super) fn lower_block_address(&mut self, function: GlobalId, block: u32) -> clif::Value {
        self.legaliser.builder.emit_symbol_address(SymbolRef::Block(function, block), AccessModel::Direct)
    }

    fn lower_constant(&mut self, node: Value) -> Val {
        let (body, ty) = (self.body, self.body.get_type(node));
        debug_assert!(body[node].is_constant(), "{node} is used before it is defined");
        let address = match (body[node].op, self.legaliser.get_shape(ty)) {
            (Op::Scalar(bits), Representation::Scalar(word)) => {
                return Val::from_part(ty, self.legaliser.builder.emit_constant(word, bits.into()));
            }
            (Op::Undef, Representation::Memory) => return self.legaliser.build_in_stack_slot(ty, |_, _| {}),
            (Op::Zero | Op::Undef | Op::Metadata(_) | Op::MetadataString(_), _) => return self.legaliser.emit_zero(ty),
            (Op::Bytes(bytes_id), _) => return self.lower_constant_bytes(ty, &body[bytes_id]),
            (Op::Aggregate, shape) => return self.lower_constant_aggregate(node, shape),
            (Op::Splat, shape) => {
                let lane = body.get_operands(node)[0];
                return match (shape, body[lane].op) {
                    (Representation::Simd { .. }, Op::Scalar(bits)) => self.legaliser.emit_bit_pattern(ty, |_| bits),
                    _ => calc!(self.legaliser, emit_splat(ty, { self.lower_operand(lane) })),
                };
            }
            (Op::Global { global, offset }, _) => self.lower_global_address(global, offset),
            (Op::DataAddress(bytes), _) => {
                self.legaliser.builder.emit_symbol_value(ExternalReference::Data(body[bytes].to_vec()), 0, true)
            }
            (Op::DsoLocalEquivalent(global), _) => self.lower_global_address(global, 0),
            (Op::BlockAddress { function, block }, _) => self.lower_block_address(function, block),
            _ => return self.lower_pure_operation(node),
        };
        self.legaliser.emit_zext(Val::from_part(Type::PTR, address), ty)
    }

    fn lower_constant_aggregate(&mut self, node: Value, shape: Representation) -> Val {
        let (body, ty, members) = (self.body, self.body.get_type(node), self.body.get_operands(node));
        let literal = |&lane: &Value| {
            if body[lane].op == Op::Undef { Some(0) } else { body.get_scalar_bits(lane).map(|bits| bits as u64) }
        };
        match shape {
            Representation::Simd { chunk, .. }
                if let Some(lanes) = members.iter().map(literal).collect::<Option<Vec<_>>>() =>
            {
                self.legaliser.emit_lane_constants(ty, chunk, &lanes)
            }
            Representation::Memory => {
                let copy = self.legaliser.build_in_stack_slot(ty, |_, _| {});
                self.lower_operand_store(node, copy.get_single_part().into());
                copy
            }
            Representation::Empty => self.legaliser.emit_zero(ty),
            _ => {
                let members: Vec<_> = members.iter().map(|&member| self.lower_operand(member)).collect();
                if shape == Representation::Members {
                    self.legaliser.build_aggregate(ty, |_, _, index| members[index])
                } else {
                    self.legaliser.build_vector(ty, &members)
                }
            }
        }
    }

    /// Lowers the constant of type `ty` whose byte representation is `bytes`.
    fn lower_constant_bytes(&mut self, ty: Type, bytes: &[u8]) -> Val {
        let little_endian = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
        let (types, bytes) =
            (self.legaliser.builder.types, &bytes[..self.legaliser.builder.types.get_store_size(ty) as usize]);
        match self.legaliser.get_shape(ty) {
            Representation::Memory => Val::from_part(
                ty,
                self.legaliser.builder.emit_symbol_value(ExternalReference::Data(bytes.to_vec()), 0, true),
            ),
            Representation::Members | Representation::Empty => {
                let members: Vec<_> = repr::iter_members(types, ty)
                    .map(|(member, offset)| self.lower_constant_bytes(member, &bytes[offset as usize..]))
                    .collect();
                self.legaliser.build_aggregate(ty, |_, _, index| members[index])
            }
            Representation::Scalar(word) => {
                Val::from_part(ty, self.legaliser.builder.emit_constant(word, little_endian(bytes)))
            }
            Representation::Limbs(_) => {
                let limbs: Parts = bytes
                    .chunks(8)
                    .map(|limb| self.legaliser.builder.emit_constant(types::I64, little_endian(limb)))
                    .collect();
                self.legaliser.pack_parts(ty, &limbs)
            }
            Representation::Simd { .. } | Representation::Lanes { .. } => {
                let bits = self.lower_constant_bytes(Type::get_int(types.get_bit_width(ty) as u32), bytes);
                self.legaliser.emit_typed_bitcast(bits, ty)
            }
        }
    }

    /// Stores `node` at `address`. A constant aggregate is stored directly, without an intermediate copy.
    pub(super) fn lower_operand_store(&mut self, node: Value, address: Address) {
        let (body, types, ty) = (self.body, self.legaliser.builder.types, self.body.get_type(node));
        match body[node].op {
            Op::Undef => {}
            Op::Zero if types.is_aggregate(ty) => self.legaliser.emit_aggregate_zero_fill(address, ty),
            Op::Aggregate if types.is_aggregate(ty) => {
                for (&member, (_, offset)) in body.get_operands(node).iter().zip(repr::iter_members(types, ty)) {
                    self.lower_operand_store(member, address.add_offset(offset));
                }
            }
            // The load's copy may have been elided, so the source and destination may overlap.
            Op::Load(_) if !ty.is_scalar() && self.legaliser.get_shape(ty) == Representation::Memory => {
                let source = self.lower_operand(node).get_single_part().into();
                self.legaliser.emit_aggregate_copy(address, source, ty, true);
            }
            _ => calc!(self.legaliser, emit_typed_store({ self.lower_operand(node) }, address)),
        }
    }

    /// Computes `base + index * scale`.
    pub(super) fn lower_indexed_address(&mut self, ty: Type, base: Val, index: Val, scale: u64) -> Val {
        if ty == Type::PTR {
            let index = self.legaliser.emit_sext(index, Type::I64).get_single_part();
            let offset = self.legaliser.try_multiply_by_shifting(index, scale).unwrap_or_else(|| {
                let scale = self.legaliser.builder.emit_int_constant(types::I64, scale as i64);
                self.legaliser.builder.ins().imul(index, scale)
            });
            return Val::from_part(ty, self.legaliser.builder.ins().iadd(base.get_single_part(), offset));
        }
        let bits = self.legaliser.get_lane_width(ty);
        let int = self.legaliser.get_int_type(ty, bits);
        let [base, index] = [base, index].map(|operand| {
            let resized = calc!(self.legaliser, emit_sext(operand, get_int_type({ operand.ty }, bits)));
            if operand.ty.is_scalar() { self.legaliser.emit_splat(int, resized) } else { resized }
        });
        let offset = if scale.is_power_of_two() && scale.ilog2() < bits {
            self.legaliser.emit_shl_imm(index, scale.ilog2())
        } else {
            calc!(self.legaliser, emit_mul(index, emit_typed_int(int, { scale as i64 })))
        };
        self.legaliser.emit_add(base, offset).with_type(ty)
    }
}
