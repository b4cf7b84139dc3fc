//! Atomic accesses. Those without a native instruction are lowered to libatomic calls, as in llc.

use llc_backend::clif::{self, AtomicRmwOp, InstBuilder, types};
use llc_backend::repr;
use llc_backend::{Address, Operation};
use llc_ir::{BinaryOp, IntPredicate, Intrinsic, MemoryAccess, Ordering, RmwOp, Type};

use super::{Legaliser, Val, calc};

/// `__ATOMIC_SEQ_CST`
const SEQ_CST: i64 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum AtomicLoweringKind {
    /// A single Cranelift instruction.
    Native,
    /// The backend's 128-bit compare and exchange.
    CompareExchange128,
    /// One of the libatomic functions for 16 bytes, in terms of which the generic ones may be defined.
    Libcall128,
    Libcall,
}

impl Legaliser<'_> {
    fn classify_atomic(&self, ty: Type, access: MemoryAccess) -> AtomicLoweringKind {
        match self.builder.types.get_store_size(ty) {
            size if access.align.to_bytes() < size => AtomicLoweringKind::Libcall,
            1 | 2 | 4 | 8 => AtomicLoweringKind::Native,
            16 if self.builder.subtarget.has_atomic_128 => AtomicLoweringKind::CompareExchange128,
            16 => AtomicLoweringKind::Libcall128,
            _ => AtomicLoweringKind::Libcall,
        }
    }

    fn get_same_width_int_type(&self, ty: Type) -> Type {
        Type::get_int(self.builder.types.get_bit_width(ty) as u32)
    }

    pub fn emit_atomic_load(&mut self, ty: Type, address: Address, access: MemoryAccess) -> Val {
        let int = self.get_same_width_int_type(ty);
        let is_plain = access.ordering <= Ordering::Monotonic || self.builder.subtarget.has_total_store_order;
        let bits = self.with_sequence_points(|this| match this.classify_atomic(ty, access) {
            AtomicLoweringKind::Native if is_plain => this.emit_typed_load(int, address),
            AtomicLoweringKind::Native => {
                let (flags, pointer, word) = (
                    this.builder.get_memory_flags(),
                    this.builder.emit_address(address),
                    repr::get_container_type(this.get_lane_width(int)),
                );
                Val::from_part(int, this.builder.ins().atomic_load(word, flags, pointer))
            }
            AtomicLoweringKind::CompareExchange128 if this.builder.subtarget.has_atomic_load_128 => {
                let pointer = this.builder.emit_address(address);
                this.emit_target_operation(
                    Operation::AtomicLoad128(access.ordering),
                    &[pointer],
                    int,
                    "a 128-bit atomic",
                )
            }
            AtomicLoweringKind::Libcall128 => {
                let pointer = Val::from_part(Type::PTR, this.builder.emit_address(address));
                let ordering = this.emit_typed_int(Type::I32, SEQ_CST);
                this.emit_libcall("__atomic_load_16", &[pointer, ordering], int)
            }
            AtomicLoweringKind::CompareExchange128 => {
                let zero = this.emit_zero(int);
                this.emit_int_cmpxchg(address, zero, zero, access)
            }
            AtomicLoweringKind::Libcall => {
                let result = this.allocate_typed_temporary(ty);
                this.emit_libatomic_call("__atomic_load", ty, &[address, result], 1);
                this.emit_typed_load(int, result)
            }
        });
        self.emit_typed_bitcast(bits, ty)
    }

    pub fn emit_atomic_store(&mut self, value: Val, address: Address, access: MemoryAccess) {
        let max_plain_ordering =
            if self.builder.subtarget.has_total_store_order { Ordering::Release } else { Ordering::Monotonic };
        let bits = self.emit_typed_bitcast(value, self.get_same_width_int_type(value.ty));
        match self.classify_atomic(value.ty, access) {
            AtomicLoweringKind::Native if access.ordering <= max_plain_ordering => {
                self.with_sequence_points(|this| this.builder.emit_store(bits.get_single_part(), address))
            }
            AtomicLoweringKind::Native if !self.builder.subtarget.has_total_store_order => {
                let (flags, pointer) = (self.builder.get_memory_flags(), self.builder.emit_address(address));
                self.with_sequence_points(|this| {
                    this.builder.ins().atomic_store(flags, bits.get_single_part(), pointer)
                });
            }
            AtomicLoweringKind::Libcall128 => {
                let pointer = Val::from_part(Type::PTR, self.builder.emit_address(address));
                let ordering = self.emit_typed_int(Type::I32, SEQ_CST);
                self.emit_libcall("__atomic_store_16", &[pointer, bits, ordering], Type::VOID);
            }
            // On x86, an exchange is also cheaper than a store followed by a fence.
            _ => _ = self.emit_atomic_rmw(RmwOp::Xchg, address, bits, access),
        }
    }

    /// Returns the loaded value and whether it equalled `expected`.
    pub fn emit_cmpxchg(
        &mut self,
        address: Address,
        expected: Val,
        replacement: Val,
        access: MemoryAccess,
    ) -> [Val; 2] {
        let int = self.get_same_width_int_type(expected.ty);
        let [expected_bits, replacement] = [expected, replacement].map(|value| self.emit_typed_bitcast(value, int));
        let old = self.with_sequence_points(|this| this.emit_int_cmpxchg(address, expected_bits, replacement, access));
        [self.emit_typed_bitcast(old, expected.ty), self.emit_icmp(IntPredicate::Eq, old, expected_bits)]
    }

    /// Cranelift's AArch64 LL/SC loops compare full registers, so the bits above a narrow `part` must be zero.
    fn clear_upper_register_bits(&mut self, part: clif::Value) -> clif::Value {
        let ty = self.builder.get_value_type(part);
        if ty == types::I64 || self.builder.subtarget.has_total_store_order {
            return part;
        }
        let extended = self.builder.ins().uextend(types::I64, part);
        self.builder.ins().ireduce(ty, extended)
    }

    fn emit_int_cmpxchg(&mut self, address: Address, expected: Val, replacement: Val, access: MemoryAccess) -> Val {
        let (ty, pointer) = (expected.ty, self.builder.emit_address(address));
        match self.classify_atomic(ty, access) {
            AtomicLoweringKind::Native => {
                let (flags, expected) =
                    (self.builder.get_memory_flags(), self.clear_upper_register_bits(expected.get_single_part()));
                Val::from_part(
                    ty,
                    self.builder.ins().atomic_cas(flags, pointer, expected, replacement.get_single_part()),
                )
            }
            AtomicLoweringKind::CompareExchange128 => {
                let operands = [&[pointer], &self.get_parts(expected)[..], &self.get_parts(replacement)].concat();
                self.emit_target_operation(Operation::CompareExchange128, &operands, ty, "a 128-bit atomic")
            }
            AtomicLoweringKind::Libcall128 => {
                let old = self.allocate_typed_temporary(ty);
                self.emit_typed_store(expected, old);
                let [pointer, old_pointer] =
                    [pointer, self.builder.emit_address(old)].map(|pointer| Val::from_part(Type::PTR, pointer));
                let ordering = self.emit_typed_int(Type::I32, SEQ_CST);
                let arguments = [pointer, old_pointer, replacement, ordering, ordering];
                self.emit_libcall("__atomic_compare_exchange_16", &arguments, Type::VOID);
                self.emit_typed_load(ty, old)
            }
            AtomicLoweringKind::Libcall => {
                let [old, new] = [expected, replacement].map(|value| {
                    let copy = self.allocate_typed_temporary(ty);
                    self.emit_typed_store(value, copy);
                    copy
                });
                self.emit_libatomic_call("__atomic_compare_exchange", ty, &[address, old, new], 2);
                self.emit_typed_load(ty, old)
            }
        }
    }

    fn emit_libatomic_call(&mut self, name: &'static str, ty: Type, addresses: &[Address], ordering_count: usize) {
        let size = self.builder.types.get_store_size(ty);
        let mut arguments = vec![self.builder.emit_int_constant(types::I64, size as i64)];
        arguments.extend(addresses.iter().map(|&address| self.builder.emit_address(address)));
        arguments.extend(std::iter::repeat_n(self.builder.emit_int_constant(types::I32, SEQ_CST), ordering_count));
        self.builder.emit_runtime_call(name, &arguments, &[]);
    }

    pub fn emit_atomic_rmw(&mut self, op: RmwOp, address: Address, operand: Val, access: MemoryAccess) -> Val {
        let ty = operand.ty;
        if let Some(native) = get_native_rmw_op(op).filter(|_| {
            self.classify_atomic(ty, access) == AtomicLoweringKind::Native && (ty.is_scalar() || op == RmwOp::Xchg)
        }) {
            let bits = self.emit_typed_bitcast(operand, self.get_same_width_int_type(ty));
            let (flags, pointer, word) = (
                self.builder.get_memory_flags(),
                self.builder.emit_address(address),
                self.builder.get_value_type(bits.get_single_part()),
            );
            let is_compared = matches!(op, RmwOp::UMax | RmwOp::UMin);
            let part = if is_compared {
                self.clear_upper_register_bits(bits.get_single_part())
            } else {
                bits.get_single_part()
            };
            let old =
                self.with_sequence_points(|this| this.builder.ins().atomic_rmw(word, flags, native, pointer, part));
            return self.emit_typed_bitcast(Val::from_part(bits.ty, old), ty);
        }
        // The initial load need not be atomic, because the compare-and-exchange validates it.
        let initial_value = self.emit_typed_load(ty, address);
        let [old] = self.emit_do_while([initial_value], |this, [expected]| {
            let new = this.emit_rmw_operation(op, expected, operand);
            let [old, succeeded] = this.emit_cmpxchg(address, expected, new, access);
            (this.emit_not(succeeded).get_single_part(), [old])
        });
        old
    }

    fn emit_rmw_operation(&mut self, op: RmwOp, old: Val, operand: Val) -> Val {
        use IntPredicate::*;
        let ty = old.ty;
        match op {
            RmwOp::Xchg => operand,
            RmwOp::Add => self.emit_add(old, operand),
            RmwOp::Sub => self.emit_sub(old, operand),
            RmwOp::And => self.emit_and(old, operand),
            RmwOp::Nand => calc!(self, emit_not(emit_and(old, operand))),
            RmwOp::Or => self.emit_or(old, operand),
            RmwOp::Xor => self.emit_xor(old, operand),
            RmwOp::Max => self.emit_min_max(Sgt, old, operand),
            RmwOp::Min => self.emit_min_max(Slt, old, operand),
            RmwOp::UMax => self.emit_min_max(Ugt, old, operand),
            RmwOp::UMin => self.emit_min_max(Ult, old, operand),
            RmwOp::FAdd => self.emit_binary(BinaryOp::FAdd, old, operand),
            RmwOp::FSub => self.emit_binary(BinaryOp::FSub, old, operand),
            RmwOp::FMax => self.emit_float_min_max(Intrinsic::MaxNum, old, operand),
            RmwOp::FMin => self.emit_float_min_max(Intrinsic::MinNum, old, operand),
            RmwOp::FMaximum => self.emit_float_min_max(Intrinsic::Maximum, old, operand),
            RmwOp::FMinimum => self.emit_float_min_max(Intrinsic::Minimum, old, operand),
            RmwOp::FMaximumNum => self.emit_float_min_max(Intrinsic::MaximumNum, old, operand),
            RmwOp::FMinimumNum => self.emit_float_min_max(Intrinsic::MinimumNum, old, operand),
            RmwOp::UIncWrap => calc!(
                self,
                emit_select(emit_icmp(Uge, old, operand), emit_zero(ty), emit_add(old, emit_typed_int(ty, 1)))
            ),
            RmwOp::UDecWrap => calc!(self, emit_min_max(Ult, emit_sub(old, emit_typed_int(ty, 1)), operand)),
            RmwOp::USubCond => calc!(self, emit_select(emit_icmp(Uge, old, operand), emit_sub(old, operand), old)),
            RmwOp::USubSat => calc!(self, emit_sub(emit_min_max(Ugt, old, operand), operand)),
        }
    }

    pub fn emit_fence(&mut self, ordering: Ordering, single_thread: bool) {
        if single_thread || self.builder.subtarget.has_total_store_order && ordering < Ordering::SeqCst {
            self.builder.ins().sequence_point();
        } else {
            self.builder.ins().fence();
        }
    }
}

fn get_native_rmw_op(op: RmwOp) -> Option<AtomicRmwOp> {
    Some(match op {
        RmwOp::Xchg => AtomicRmwOp::Xchg,
        RmwOp::Add => AtomicRmwOp::Add,
        RmwOp::Sub => AtomicRmwOp::Sub,
        RmwOp::And => AtomicRmwOp::And,
        RmwOp::Nand => AtomicRmwOp::Nand,
        RmwOp::Or => AtomicRmwOp::Or,
        RmwOp::Xor => AtomicRmwOp::Xor,
        RmwOp::Max => AtomicRmwOp::Smax,
        RmwOp::Min => AtomicRmwOp::Smin,
        RmwOp::UMax => AtomicRmwOp::Umax,
        RmwOp::UMin => AtomicRmwOp::Umin,
        _ => return None,
    })
}
