//! Assigns each piece of a signature the next free register or stack slot.

use llc_ir::{Compound, Float, Param, ParamFlags, Type};
use smallvec::SmallVec;

use super::{AbiKind, Classifier, Location, PassingMode, Piece, Pieces, RegisterPools, SignatureLayout};
use crate::clif::{self, types};
use crate::repr::{self, Representation};
use crate::{Reg, RegSet};

/// The maximum number of pieces in one signature.
const MAX_PIECE_COUNT: usize = 1 << 18;
/// The maximum total size of stack arguments.
const MAX_STACK_ARGUMENT_BYTES: u64 = 1 << 28;
/// The attributes of a parameter that may point into the stack.
const STACK_ADDRESS_FLAGS: ParamFlags = ParamFlags::BY_VAL.union(ParamFlags::STRUCT_RET).union(ParamFlags::SWIFT_ERROR);

impl Classifier<'_> {
    /// Returns a user-facing message on error.
    pub fn compute_layout(
        &self,
        result: Param,
        params: &[Param],
        is_variadic: bool,
    ) -> Result<SignatureLayout, &'static str> {
        let mut results = ArgumentAssigner::new(*self, &self.convention_info.results, true);
        results.assign_value(result.ty);
        let is_result_demoted = results.overflowed;
        let mut arguments = ArgumentAssigner::new(*self, &self.convention_info.arguments, false);
        arguments.is_variadic = is_variadic;
        let mut byval_offsets = SmallVec::new();
        let mut sret_param = Param::from(Type::PTR);
        sret_param.attributes.flags = ParamFlags::STRUCT_RET;
        let mut all_flags = ParamFlags::empty();
        for param in is_result_demoted.then_some(&sret_param).into_iter().chain(params) {
            if param.attributes.flags.intersects(STACK_ADDRESS_FLAGS) && self.types.get_bit_width(param.ty) != 64 {
                return Err("a `byval`, `sret` or `swifterror` pointer must have 64 bits");
            }
            all_flags |= param.attributes.flags;
            byval_offsets.extend(arguments.assign_param(param));
        }
        if all_flags.intersects(ParamFlags::IN_ALLOCA | ParamFlags::PREALLOCATED) {
            return Err("`inalloca` and `preallocated` arguments are not supported");
        }
        if is_variadic && !self.convention_info.has_stack_arguments {
            return Err("a variadic function is not supported in this calling convention");
        }
        if arguments.overflowed {
            return Err(if self.convention_info.has_stack_arguments {
                "the arguments are too large: the limit is 262,144 values and 256 MiB"
            } else {
                "the arguments do not fit in the registers of this calling convention"
            });
        }
        let mut results = if is_result_demoted { Pieces::new() } else { results.pieces };
        if all_flags.contains(ParamFlags::STRUCT_RET)
            && self.convention_info.returns_struct_address
            && results.is_empty()
        {
            results.push(Piece::from_register(types::I64, self.convention_info.results.int[0]));
        }
        let error_register = self.convention_info.find_special_register(all_flags & ParamFlags::SWIFT_ERROR);
        results.extend(error_register.map(|register| Piece::from_register(types::I64, register)));
        let stack_end = arguments.get_stack_end().next_multiple_of(8) as u32;
        let pad_stack_size = |remainder: u32| (stack_end + remainder).next_multiple_of(16) - remainder;
        Ok(SignatureLayout {
            arguments: arguments.pieces,
            byval_offsets,
            results,
            is_result_demoted,
            used_registers: arguments.used_registers,
            stack_end,
            stack_bytes: self.convention_info.callee_pops.map_or(stack_end, pad_stack_size),
            stack_align: arguments.stack_align as u32,
        })
    }
}

/// The state of assigning locations to either the arguments or the results.
struct ArgumentAssigner<'a> {
    classifier: Classifier<'a>,
    pools: &'a RegisterPools,
    is_result: bool,
    is_variadic: bool,
    /// The type of the parameter being assigned.
    param_type: Type,
    pieces: Pieces,
    used_registers: RegSet,
    stack_offset: u64,
    stack_align: u64,
    /// Whether the results do not fit in registers, or the arguments exceed a limit.
    overflowed: bool,
}

impl<'a> ArgumentAssigner<'a> {
    fn new(classifier: Classifier<'a>, pools: &'a RegisterPools, is_result: bool) -> Self {
        let (pieces, used_registers) = Default::default();
        Self {
            classifier,
            pools,
            is_result,
            is_variadic: false,
            param_type: Type::VOID,
            pieces,
            used_registers,
            stack_offset: 0,
            stack_align: 16,
            overflowed: false,
        }
    }

    fn get_abi_kind(&self) -> AbiKind {
        self.classifier.convention_info.abi_kind
    }

    /// Win64 reserves shadow space for the four register arguments.
    fn get_stack_end(&self) -> u64 {
        if self.get_abi_kind() == AbiKind::Win64 { self.stack_offset.max(32) } else { self.stack_offset }
    }

    /// Returns the stack offset of a `byval` parameter.
    fn assign_param(&mut self, parameter: &Param) -> Option<u32> {
        let (types, attributes) = (self.classifier.types, parameter.attributes);
        self.param_type = parameter.ty;
        if attributes.flags.contains(ParamFlags::BY_VAL) && !self.classifier.passes_indirectly() {
            let pointee = attributes.pointee.unwrap_or(Type::I8);
            let align = attributes.stack_align.or(attributes.align).unwrap_or_else(|| types.get_abi_align(pointee));
            return Some(self.allocate_stack(types.get_alloc_size(pointee).max(8), align.to_bytes().max(8)));
        }
        if let Some(register) = self.classifier.convention_info.find_special_register(attributes.flags)
            && (parameter.ty.is_pointer() || parameter.ty.is_int())
            && types.get_bit_width(parameter.ty) == 64
            && !self.used_registers.contains(register)
        {
            self.used_registers.insert(register);
            self.pieces.push(Piece::from_register(types::I64, register));
        } else if self.is_register_block() {
            self.assign_register_block(parameter);
        } else {
            self.assign_value(parameter.ty);
        }
        None
    }

    fn is_register_block(&self) -> bool {
        self.get_abi_kind() == AbiKind::Aapcs
            && matches!(self.classifier.types.get_compound(self.param_type), Some(Compound::Array { .. }))
    }

    /// A homogeneous array is passed entirely in registers, or is packed on the stack and exhausts its register class.
    fn assign_register_block(&mut self, param: &Param) {
        let (first_index, saved_stack_offset) = (self.pieces.len(), self.stack_offset);
        self.assign_value(param.ty);
        let Some(&Piece { ty, size, .. }) = self.pieces.get(first_index) else { return };
        let block = &self.pieces[first_index..];
        if block.iter().all(|piece| piece.get_register().is_some()) || block.iter().any(|piece| piece.ty != ty) {
            return;
        }
        let mut leaf = param.ty;
        while let Some((member, _)) = self.classifier.types.get_member(leaf, 0) {
            leaf = member;
        }
        let size = if leaf.as_float().is_some() { self.classifier.types.get_store_size(leaf) } else { size.into() };
        if ty.is_int() && ty != types::I64 {
            return;
        }
        let align = param
            .attributes
            .stack_align
            .unwrap_or_else(|| self.classifier.types.get_abi_align(leaf))
            .to_bytes()
            .clamp(8, 16);
        self.stack_offset = saved_stack_offset;
        let start = self.allocate_stack(size * (self.pieces.len() - first_index) as u64, align);
        for (index, piece) in (0..).zip(&mut self.pieces[first_index..]) {
            (piece.location, piece.size) = (Location::Stack(start + index * size as u32), size as u8);
        }
    }

    fn assign_value(&mut self, ty: Type) {
        let types = self.classifier.types;
        if types.is_aggregate(ty) {
            for (member, _) in repr::iter_members(types, ty) {
                if self.overflowed {
                    break;
                }
                self.assign_value(member);
            }
            return;
        }
        if let Some(indirect_pieces) = self.classifier.get_indirect_pieces(ty, self.is_result) {
            return (0..indirect_pieces.count.div_ceil(indirect_pieces.pieces_per_copy))
                .for_each(|_| self.assign_parts(Type::PTR));
        }
        match self.classifier.get_passing_mode(ty) {
            PassingMode::Parts => self.assign_parts(ty),
            PassingMode::Bits(piece) if types.get_bit_width(ty) > 64 => {
                self.assign_location(&[piece], 16, self.pools.quad)
            }
            PassingMode::Bits(piece) if ty.is_scalar() => self.assign_location(&[piece], 8, self.pools.half),
            PassingMode::Bits(piece) => self.assign_location(&[piece], piece.bytes() as u8, self.pools.vector),
            PassingMode::Promoted(promoted) => self.assign_parts(promoted),
            mode @ (PassingMode::Lanes | PassingMode::DoubleLanes) => {
                let (element, lanes) = types.as_vector(ty).expect("`ty` is a vector in a per-lane passing mode");
                (0..lanes)
                    .for_each(|_| self.assign_value(if mode == PassingMode::Lanes { element } else { Type::DOUBLE }));
            }
        }
    }

    fn assign_parts(&mut self, ty: Type) {
        let pools = self.pools;
        let ty = match ty.as_float() {
            Some(float) if self.classifier.is_soft_float => Type::get_int(float.get_bit_width()),
            _ => ty,
        };
        match (ty.as_float(), repr::get_representation(self.classifier.types, ty)) {
            (Some(Float::Single), _) => self.assign_location(&[types::F32], 4, pools.float),
            (Some(Float::Double), _) => self.assign_location(&[types::F64], 8, pools.double),
            (Some(Float::X87), _) => self.assign_location(&[types::I64; 2], 16, pools.x87),
            (_, Representation::Scalar(scalar_type @ (types::I8 | types::I16))) => {
                self.assign_location(&[scalar_type], scalar_type.bytes() as u8, pools.narrow_int)
            }
            (_, Representation::Scalar(scalar_type)) => {
                self.assign_location(&[scalar_type], scalar_type.bytes() as u8, pools.int)
            }
            (_, Representation::Limbs(count)) => self.assign_limbs(count),
            (_, Representation::Simd { chunk, lanes }) => self.assign_chunks(chunk, lanes),
            _ => {}
        }
    }

    fn assign_chunks(&mut self, chunk: clif::Type, lanes: u32) {
        let count = lanes.div_ceil(chunk.lane_count());
        let chunks_per_register = count.min(self.classifier.vector_bytes / 16);
        let is_short = self.get_abi_kind() == AbiKind::Aapcs && lanes * chunk.lane_bits() <= 64;
        let size = if is_short { 8 } else { 16 * chunks_per_register.next_power_of_two() as u8 };
        // A variadic function saves only 128 bits of each register.
        let pool = if self.is_variadic && size > 16 { &[] } else { self.pools.vector };
        for first in (0..count).step_by(chunks_per_register as usize) {
            self.assign_location(&[chunk; 4][..chunks_per_register.min(count - first) as usize], size, pool);
        }
    }

    fn assign_limbs(&mut self, count: u32) {
        let mut pool = self.pools.int;
        let free_count = pool.iter().filter(|&&register| !self.used_registers.contains(register)).count();
        let on_stack = match self.get_abi_kind() {
            _ if self.is_result => false,
            AbiKind::SystemV => self.param_type == Type::I128 && free_count < 2,
            AbiKind::Aapcs if self.is_register_block() || !self.classifier.convention_info.has_stack_arguments => false,
            AbiKind::Aapcs => {
                if free_count % 2 == 1 {
                    self.used_registers.insert(pool[pool.len() - free_count]);
                }
                free_count < 2
            }
            AbiKind::Win64 | AbiKind::WebKit => false,
        };
        if on_stack {
            self.allocate_stack(0, 16);
            pool = &[];
        }
        (0..count).for_each(|_| self.assign_location(&[types::I64], 8, pool));
    }

    /// Assigns `pieces`, whose total size is `size` bytes, to one register from `pool` or to one stack slot.
    fn assign_location(&mut self, pieces: &[clif::Type], size: u8, pool: &[Reg]) {
        let register = if self.get_abi_kind() == AbiKind::Win64 && !self.is_result {
            pool.get(self.stack_offset as usize / 8).copied().inspect(|_| self.stack_offset += 8)
        } else {
            pool.iter().copied().find(|&register| !self.used_registers.contains(register))
        };
        let (location, size) = match register {
            Some(register) => {
                self.used_registers.insert(register);
                (Location::Register(register), if matches!(register, Reg::X87(_)) { size } else { size.max(8) })
            }
            None => {
                let size = size.max(if self.get_abi_kind() == AbiKind::WebKit { 4 } else { 8 });
                (Location::Stack(self.allocate_stack(size.into(), size.into())), size)
            }
        };
        for (index, &ty) in (0..).zip(pieces) {
            self.pieces.push(Piece { ty, location, offset: index * ty.bytes() as u8, size });
        }
        self.overflowed |= self.pieces.len() > MAX_PIECE_COUNT;
    }

    fn allocate_stack(&mut self, size: u64, align: u64) -> u32 {
        let offset = self.stack_offset.next_multiple_of(align);
        self.stack_offset = offset.saturating_add(size).min(MAX_STACK_ARGUMENT_BYTES);
        self.stack_align = self.stack_align.max(align);
        self.overflowed |= self.is_result
            || !self.classifier.convention_info.has_stack_arguments
            || self.stack_offset == MAX_STACK_ARGUMENT_BYTES;
        offset as u32
    }
}
