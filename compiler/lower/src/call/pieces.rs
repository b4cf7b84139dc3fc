//! Converts between values and the pieces that [`llc_backend::abi`] assigns to locations. Both directions traverse a
//! type in the same order as that module.

use llc_backend::abi::{AbiKind, Classifier, IndirectPieces, Location, PassingMode, Piece, SignatureLayout};
use llc_backend::clif::{self, InstBuilder, types};
use llc_backend::repr::{self, Representation};
use llc_backend::{Address, Reg};
use llc_ir::{Param, ParamFlags, Type};
use smallvec::SmallVec;

use super::{Invocation, OutgoingArguments};
use crate::legalise::{CopyKind, Legaliser, Val};

pub(super) type Values = SmallVec<clif::Value, 8>;

impl Legaliser<'_> {
    pub(super) fn prepare_arguments(
        &mut self,
        call: &Invocation,
        mut layout: SignatureLayout,
        sret_pointer: Option<clif::Value>,
    ) -> OutgoingArguments {
        let (classifier, convention_info) = (self.create_classifier(call.convention_info), call.convention_info);
        let (mut values, mut copies) = (Values::from_iter(sret_pointer), SmallVec::new());
        for (&param, &argument) in call.params.iter().zip(call.arguments) {
            let flags = param.attributes.flags;
            if flags.contains(ParamFlags::BY_VAL) {
                let (source, pointee) =
                    (self.emit_flat_address(argument), param.attributes.pointee.unwrap_or(Type::I8));
                let size = self.builder.types.get_alloc_size(pointee);
                if classifier.passes_indirectly() {
                    let copy = self
                        .builder
                        .allocate_aligned_temporary(size, param.attributes.align.map_or(16, |align| align.to_bytes()));
                    self.emit_memory_copy(copy, source, size, CopyKind::Disjoint);
                    values.push(self.builder.emit_address(copy));
                } else {
                    copies.push((source, size));
                }
            } else if convention_info.find_special_register(flags & ParamFlags::SWIFT_ERROR).is_some() {
                values.push(self.builder.emit_load(types::I64, argument.get_single_part().into()));
            } else {
                self.split_into_pieces(classifier, argument, flags, false, &mut values);
            }
        }
        if call.variadic && convention_info.abi_kind == AbiKind::Win64 {
            // A Win64 variadic callee also reads floating-point arguments from the integer registers.
            for index in 0..values.len() {
                if let Location::Register(Reg::Vector(register_index)) = layout.arguments[index].location {
                    layout.arguments.push(Piece::from_register(
                        types::I64,
                        convention_info.arguments.int[usize::from(register_index)],
                    ));
                    values.push(self.split_into_words(values[index], 8)[0]);
                }
            }
        }
        let count_vector_registers = || {
            convention_info
                .arguments
                .vector
                .iter()
                .filter(|&&register| layout.used_registers.contains(register))
                .count() as u8
        };
        let vector_count = (call.variadic && convention_info.passes_vector_count).then(count_vector_registers);
        OutgoingArguments { layout, values, copies, vector_count }
    }

    pub(super) fn split_into_pieces(
        &mut self,
        classifier: Classifier,
        value: Val,
        flags: ParamFlags,
        is_result: bool,
        out: &mut Values,
    ) {
        let ty = value.ty;
        if self.builder.types.is_aggregate(ty) {
            for (index, _) in (0..).zip(repr::iter_members(self.builder.types, ty)) {
                let member = self.extract_member(value, &[index]);
                self.split_into_pieces(classifier, member, flags, is_result, out);
            }
            return;
        }
        let (signed, first) = (flags.contains(ParamFlags::SIGN_EXT), out.len());
        match classifier.get_passing_mode(ty) {
            PassingMode::Parts => {
                let extends = ty.is_int() && (signed || flags.contains(ParamFlags::ZERO_EXT));
                let bits =
                    self.get_lane_width(ty).next_multiple_of(if self.get_lane_width(ty) <= 32 { 32 } else { 64 });
                let value = if extends { self.emit_int_cast(value, Type::get_int(bits), signed) } else { value };
                out.extend(self.get_parts(value));
            }
            PassingMode::Bits(piece) => {
                let limbs = self.split_into_limbs(value);
                out.push(match limbs[..] {
                    [limb] if piece == types::F64 => self.builder.emit_bitcast(piece, limb),
                    [limb] => self.builder.ins().scalar_to_vector(piece, limb),
                    _ => self.build_chunk(types::I64X2, &limbs),
                });
            }
            PassingMode::Lanes => {
                self.extract_lanes(value)
                    .into_iter()
                    .for_each(|lane| self.split_into_pieces(classifier, lane, flags, is_result, out));
            }
            PassingMode::Promoted(promoted) => {
                let value = self.emit_int_cast(value, promoted, !flags.contains(ParamFlags::ZERO_EXT));
                out.extend(self.get_parts(value));
            }
            PassingMode::DoubleLanes => {
                out.extend(
                    self.extract_lanes(value)
                        .into_iter()
                        .map(|lane| self.builder.emit_bitcast(types::F64, lane.get_single_part())),
                );
            }
        }
        if let Some(IndirectPieces { piece_type: piece, pieces_per_copy: together, .. }) =
            classifier.get_indirect_pieces(ty, is_result)
        {
            let (pieces, size): (Values, u64) = (out.drain(first..).collect(), piece.bytes().into());
            let copy_size = (size * u64::from(together)).next_power_of_two();
            for group in pieces.chunks(together as usize) {
                let copy = self.builder.allocate_aligned_temporary(copy_size, copy_size);
                (0..)
                    .zip(group)
                    .for_each(|(index, &value)| self.builder.emit_store(value, copy.add_offset(index * size)));
                out.push(self.builder.emit_address(copy));
            }
        }
    }

    pub(super) fn join_pieces(
        &mut self,
        classifier: Classifier,
        param: Param,
        is_result: bool,
        pieces: &mut dyn Iterator<Item = clif::Value>,
    ) -> Val {
        let ty = param.ty;
        if self.builder.types.is_aggregate(ty) {
            return self
                .build_aggregate(ty, |this, member, _| this.join_pieces(classifier, member.into(), is_result, pieces));
        }
        let mut loaded = classifier
            .get_indirect_pieces(ty, is_result)
            .map(|copies| self.load_indirect_pieces(copies, pieces).into_iter());
        let mut next_piece = || {
            loaded.as_mut().map_or_else(|| pieces.next(), Iterator::next).expect("the layout has a piece for each part")
        };
        match classifier.get_passing_mode(ty) {
            PassingMode::Parts => {
                let value = self.build_parts(ty, |_, _| next_piece());
                match self.get_shape(ty) {
                    Representation::Scalar(word)
                        if word.is_int() && !param.attributes.flags.contains(ParamFlags::ZERO_EXT) =>
                    {
                        Val::from_part(ty, self.emit_zext_in_reg(value.get_single_part(), self.get_lane_width(ty)))
                    }
                    Representation::Limbs(_) => self.join_limbs(ty, &self.get_parts(value)),
                    _ => value,
                }
            }
            PassingMode::Bits(_) => {
                let piece = next_piece();
                let limbs = if self.builder.get_value_type(piece).is_vector() {
                    [0, 1].map(|lane| self.builder.ins().extractlane(piece, lane))
                } else {
                    [self.emit_bitcast_to_int(piece); 2]
                };
                self.join_limbs(ty, &limbs)
            }
            PassingMode::Lanes => {
                let element = self.builder.types.get_lane_type(ty).into();
                let lanes: Vec<_> = (0..self.get_lane_count(ty))
                    .map(|_| self.join_pieces(classifier, element, is_result, pieces))
                    .collect();
                self.build_vector(ty, &lanes)
            }
            PassingMode::Promoted(promoted) => {
                let value = self.build_parts(promoted, |_, _| next_piece());
                self.emit_zext(value, ty)
            }
            PassingMode::DoubleLanes => {
                let element = self.builder.types.get_lane_type(ty);
                let word = if element == Type::DOUBLE { types::F64 } else { types::I64 };
                let lanes: Vec<_> = (0..self.get_lane_count(ty))
                    .map(|_| Val::from_part(element, self.builder.emit_bitcast(word, next_piece())))
                    .collect();
                self.build_vector(ty, &lanes)
            }
        }
    }

    fn load_indirect_pieces(
        &mut self,
        copies: IndirectPieces,
        pieces: &mut dyn Iterator<Item = clif::Value>,
    ) -> Values {
        let IndirectPieces { piece_type: piece, count, pieces_per_copy: together } = copies;
        let addresses: Values = pieces.take(count.div_ceil(together) as usize).collect();
        let piece_address = |index: u32| {
            Address::from(addresses[(index / together) as usize]).add_offset((index % together * piece.bytes()).into())
        };
        (0..count).map(|index| self.builder.emit_load(piece, piece_address(index))).collect()
    }
}
