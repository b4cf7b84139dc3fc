//! DWARF expressions and location descriptions.

use gimli::DwOp;
use gimli::leb128::write::Leb128;
use llc_ir::GlobalId;
use llc_linkage::ValueLocation;
use smallvec::SmallVec;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Expression {
    pub bytes: SmallVec<u8, 24>,
    /// The addresses to relocate, each with its offset in `bytes`.
    pub addresses: Vec<(u32, Address)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    Global(GlobalId),
    ThreadLocal(GlobalId),
}

/// The location of an operand's value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Unknown,
    Constant(u128),
    Address(Address, i64),
    /// The value is the frame pointer plus this offset.
    FrameAddress(i64),
    /// The value is in memory at the frame pointer plus `offset`.
    InFrame {
        offset: i64,
        bits: u64,
    },
    /// The value is the low bits of a register or of a spill slot.
    Allocated {
        location: ValueLocation,
        bits: u64,
    },
}

/// A bit range of a variable.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fragment {
    pub offset: u64,
    pub size: u64,
}

impl Fragment {
    pub fn get_end_offset(self) -> u64 {
        self.offset.saturating_add(self.size)
    }
}

impl Expression {
    pub fn emit_op(&mut self, opcode: DwOp) -> &mut Self {
        self.bytes.push(opcode.0);
        self
    }

    pub fn emit_uleb(&mut self, value: u64) -> &mut Self {
        self.bytes.extend(Leb128::unsigned(value).bytes());
        self
    }

    pub fn emit_sleb(&mut self, value: i64) -> &mut Self {
        self.bytes.extend(Leb128::signed(value).bytes());
        self
    }

    pub fn emit_register(&mut self, dwarf_register: u16) -> &mut Self {
        match u8::try_from(dwarf_register) {
            Ok(number @ ..32) => self.emit_op(DwOp(gimli::DW_OP_reg0.0 + number)),
            _ => self.emit_op(gimli::DW_OP_regx).emit_uleb(dwarf_register.into()),
        }
    }

    /// Returns the location description of `operand`, or `None` if its value must be computed on the stack or is
    /// unknown.
    pub fn from_operand_location(operand: Operand) -> Option<Self> {
        let mut location = Self::default();
        match operand {
            Operand::InFrame { offset, .. } => location.emit_op(gimli::DW_OP_fbreg).emit_sleb(offset),
            Operand::Allocated { location: ValueLocation::Register(register), .. } => location.emit_register(register),
            Operand::Allocated { location: ValueLocation::CfaOffset(offset), .. } => location
                .emit_op(gimli::DW_OP_call_frame_cfa)
                .emit_op(gimli::DW_OP_consts)
                .emit_sleb(offset)
                .emit_op(gimli::DW_OP_plus),
            Operand::Constant(bits) if bits > u64::MAX.into() => {
                location.emit_op(gimli::DW_OP_implicit_value).emit_uleb(16).bytes.extend(bits.to_le_bytes());
                &mut location
            }
            _ => return None,
        };
        Some(location)
    }

    /// Emits operations that push the zero-extended value of `operand`.
    pub fn push_operand(&mut self, operand: Operand) -> Option<()> {
        match operand {
            Operand::Unknown => return None,
            Operand::Constant(bits) => _ = self.emit_op(gimli::DW_OP_constu).emit_uleb(bits.try_into().ok()?),
            Operand::FrameAddress(offset) => _ = self.emit_op(gimli::DW_OP_fbreg).emit_sleb(offset),
            Operand::Address(address, offset) => {
                let is_thread_local = matches!(address, Address::ThreadLocal(_));
                self.emit_op(if is_thread_local { gimli::DW_OP_const8u } else { gimli::DW_OP_addr });
                self.addresses.push((self.bytes.len() as u32, address));
                self.bytes.extend([0; 8]);
                if is_thread_local {
                    self.emit_op(gimli::DW_OP_GNU_push_tls_address);
                }
                if offset != 0 {
                    self.emit_op(gimli::DW_OP_consts).emit_sleb(offset).emit_op(gimli::DW_OP_plus);
                }
            }
            Operand::Allocated { location: ValueLocation::Register(register), bits: bits @ ..=64 } => {
                self.emit_op(gimli::DW_OP_bregx).emit_uleb(register.into()).emit_sleb(0).emit_extension(bits, false);
            }
            Operand::InFrame { bits: bits @ ..=64, .. } | Operand::Allocated { bits: bits @ ..=64, .. } => {
                self.bytes.extend(Self::from_operand_location(operand)?.bytes);
                self.emit_op(gimli::DW_OP_deref).emit_extension(bits, false);
            }
            Operand::InFrame { .. } | Operand::Allocated { .. } => return None,
        }
        Some(())
    }

    /// Emits a sign or zero extension of the low `bits` bits of the top stack entry.
    pub fn emit_extension(&mut self, bits: u64, signed: bool) {
        if bits < 64 {
            self.emit_op(gimli::DW_OP_constu).emit_uleb(64 - bits).emit_op(gimli::DW_OP_shl);
            self.emit_op(gimli::DW_OP_constu).emit_uleb(64 - bits).emit_op(if signed {
                gimli::DW_OP_shra
            } else {
                gimli::DW_OP_shr
            });
        }
    }

    fn append_expression(&mut self, other: &Self) {
        let start = self.bytes.len() as u32;
        self.addresses.extend(other.addresses.iter().map(|&(offset, address)| (start + offset, address)));
        self.bytes.extend(&other.bytes);
    }

    fn emit_piece(&mut self, bits: u64) {
        if bits.is_multiple_of(8) {
            self.emit_op(gimli::DW_OP_piece).emit_uleb(bits / 8);
        } else {
            self.emit_op(gimli::DW_OP_bit_piece).emit_uleb(bits).emit_uleb(0);
        }
    }
}

/// The locations of the fragments of one variable.
#[derive(Default)]
pub struct CompositeLocation(SmallVec<(Option<Fragment>, Expression), 1>);

impl CompositeLocation {
    /// Adds the `location` of `fragment`; `None` denotes the whole variable.
    pub fn add_piece(&mut self, fragment: Option<Fragment>, location: Expression) {
        self.0.push((fragment, location));
    }

    /// Builds the composite location description. Of overlapping fragments, the one with the lowest offset is kept.
    pub fn into_expression(mut self) -> Option<Expression> {
        self.0.sort_by_key(|piece| piece.0);
        let (mut composite, mut end) = (Expression::default(), 0);
        for (fragment, location) in self.0 {
            let Some(fragment) = fragment else { return Some(location) };
            let Some(gap_bit_count) = fragment.offset.checked_sub(end) else { continue };
            if gap_bit_count > 0 {
                composite.emit_piece(gap_bit_count);
            }
            composite.append_expression(&location);
            composite.emit_piece(fragment.size);
            end = fragment.get_end_offset();
        }
        (end > 0).then_some(composite)
    }
}
