//! Splits an instruction into its fields, and encodes fields in their shortest form.

use smallvec::SmallVec;

pub const RSP: u8 = 4;
pub const RBP: u8 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields {
    /// A `lock`, segment or address-size prefix, or 0.
    pub other_prefix: u8,
    pub has_operand_size_prefix: bool,
    /// 0xf2, 0xf3 or 0.
    pub repeat_prefix: u8,
    pub encoding: Encoding,
    pub is_wide: bool,
    /// The opcode byte, plus 0x100 times the opcode map.
    pub opcode: u16,
    /// The ModRM `reg` field, or the register in the opcode byte.
    pub reg: u8,
    pub rm: Operand,
    /// The VEX `vvvv` field.
    pub source: u8,
    pub immediate: i64,
    pub immediate_size: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// No REX prefix, so the byte registers 4 to 7 are `ah` to `bh`.
    #[default]
    Legacy,
    Rex,
    Vex {
        is_256_bit: bool,
    },
    /// Only the operands are decoded.
    Evex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    #[default]
    None,
    Register(u8),
    Memory(Address),
    RipRelative(i32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub base: Option<u8>,
    pub index: Option<u8>,
    pub log2_scale: u8,
    pub displacement: i32,
}

/// The offsets of the ModRM byte, of the immediate and of the end of an instruction.
pub struct FieldOffsets {
    pub operand: u8,
    pub immediate: u8,
    pub end: u8,
}

pub type EncodedBytes = SmallVec<u8, 16>;

impl Fields {
    /// Parses the first instruction of `bytes`. Returns `None` for an opcode that Cranelift does not emit.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Option<(Self, FieldOffsets)> {
        let (mut fields, mut offset) = (Self::default(), 0);
        loop {
            match bytes[offset] {
                0x66 => fields.has_operand_size_prefix = true,
                prefix @ (0xf2 | 0xf3) => fields.repeat_prefix = prefix,
                prefix @ (0x64 | 0x65 | 0x67 | 0xf0) => fields.other_prefix = prefix,
                _ => break,
            }
            offset += 1;
        }
        let mut rex = 0;
        if bytes[offset] & 0xf0 == 0x40 {
            (rex, fields.encoding, offset) = (bytes[offset], Encoding::Rex, offset + 1);
        }
        let (map, escape_size) = match bytes[offset..] {
            [0x0f, 0x38, ..] => (2, 2),
            [0x0f, 0x3a, ..] => (3, 2),
            [0x0f, ..] => (1, 1),
            [0xc5, byte, ..] => {
                rex = !byte >> 5 & 4;
                fields.set_vex_fields(byte);
                (1, 2)
            }
            [escape @ (0xc4 | 0x62), first, second, ..] => {
                rex = !first >> 5 | second >> 7 << 3;
                fields.set_vex_fields(second);
                fields.encoding = if escape == 0x62 { Encoding::Evex } else { fields.encoding };
                (u16::from(first & 7), if escape == 0x62 { 4 } else { 3 })
            }
            _ => (0, 0),
        };
        offset += escape_size + 1;
        (fields.opcode, fields.is_wide) = (map << 8 | u16::from(bytes[offset - 1]), rex & 8 != 0);
        let (has_modrm, immediate_size) = fields.get_operand_form(bytes.get(offset).copied().unwrap_or(0))?;
        let operand_offset = offset as u8;
        if has_modrm {
            offset += fields.parse_modrm(&bytes[offset..], rex);
        } else if fields.has_register_in_opcode() {
            (fields.reg, fields.opcode) = (fields.opcode as u8 & 7 | (rex & 1) << 3, fields.opcode & !7);
        }
        fields.immediate_size = immediate_size;
        fields.immediate = read_signed(&bytes[offset..][..immediate_size.into()]);
        Some((
            fields,
            FieldOffsets { operand: operand_offset, immediate: offset as u8, end: offset as u8 + immediate_size },
        ))
    }

    fn set_vex_fields(&mut self, byte: u8) {
        (self.encoding, self.source) = (Encoding::Vex { is_256_bit: byte & 4 != 0 }, !byte >> 3 & 15);
        (self.has_operand_size_prefix, self.repeat_prefix) = (byte & 3 == 1, [0, 0, 0xf3, 0xf2][usize::from(byte & 3)]);
    }

    /// `push`, `pop`, `mov` of an immediate and `bswap`.
    fn has_register_in_opcode(&self) -> bool {
        matches!(self.opcode, 0x50..=0x5f | 0xb0..=0xbf | 0x1c8..=0x1cf)
    }

    /// Returns whether there is a ModRM byte, and the size of the immediate.
    #[inline]
    fn get_operand_form(&self, modrm: u8) -> Option<(bool, u8)> {
        let full_size = if self.has_operand_size_prefix && !self.is_wide { 2 } else { 4 };
        Some(match self.opcode {
            // Each of the eight arithmetic operations has four forms with a ModRM byte, then two on the accumulator.
            opcode @ ..0x40 => match opcode & 7 {
                0..4 => (true, 0),
                4 => (false, 1),
                5 => (false, full_size),
                _ => return None,
            },
            0x50..=0x5f | 0x90 | 0x98 | 0x99 | 0xc3 | 0xcc | 0x10b | 0x177 | 0x1c8..=0x1cf => (false, 0),
            0x63 | 0x84..=0x8b | 0x8d | 0xd0..=0xd3 | 0xfe | 0xff => (true, 0),
            0x69 | 0x81 | 0xc7 => (true, full_size),
            0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6 => (true, 1),
            0x70..=0x7f | 0xa8 | 0xb0..=0xb7 | 0xeb => (false, 1),
            0xa9 => (false, full_size),
            0xb8..=0xbf => (false, if self.is_wide { 8 } else { full_size }),
            0xe8 | 0xe9 | 0x180..=0x18f => (false, 4),
            // Of this group only `test` has an immediate.
            0xf6 | 0xf7 if modrm & 0x38 != 0 => (true, 0),
            0xf6 => (true, 1),
            0xf7 => (true, full_size),
            0x170..=0x173 | 0x1a4 | 0x1ac | 0x1ba | 0x1c2 | 0x1c4..=0x1c6 | 0x300.. => (true, 1),
            0x110..=0x11f | 0x128..=0x12f | 0x140..=0x176 | 0x17c..=0x17f | 0x190..=0x19f | 0x1a3 | 0x1a5 | 0x1ab.. => {
                (true, 0)
            }
            _ => return None,
        })
    }

    /// Returns the size of the ModRM byte, the SIB byte and the displacement.
    #[inline]
    fn parse_modrm(&mut self, bytes: &[u8], rex: u8) -> usize {
        let (mode, rm) = (bytes[0] >> 6, bytes[0] & 7);
        self.reg = bytes[0] >> 3 & 7 | (rex & 4) << 1;
        if mode == 3 {
            self.rm = Operand::Register(rm | (rex & 1) << 3);
            return 1;
        }
        let (mut address, mut base, mut size) = (Address::default(), rm, 1);
        if rm == RSP {
            let index = bytes[1] >> 3 & 7 | (rex & 2) << 2;
            (address.index, address.log2_scale) = ((index != RSP).then_some(index), bytes[1] >> 6);
            (base, size) = (bytes[1] & 7, 2);
        }
        let has_base = mode != 0 || base != RBP;
        let displacement_size = if has_base { [0, 1, 4][usize::from(mode)] } else { 4 };
        // Cranelift's EVEX instructions all have 16-byte memory operands, by which a one-byte displacement is scaled.
        let scale = if self.encoding == Encoding::Evex && mode == 1 { 16 } else { 1 };
        address.displacement = scale * read_signed(&bytes[size..][..displacement_size]) as i32;
        address.base = has_base.then_some(base | (rex & 1) << 3);
        self.rm =
            if !has_base && rm == RBP { Operand::RipRelative(address.displacement) } else { Operand::Memory(address) };
        size + displacement_size
    }

    /// `needs_rex` forces a REX prefix, for the byte registers `spl` to `dil`.
    pub fn encode(&self, needs_rex: bool) -> EncodedBytes {
        let mut bytes = EncodedBytes::new();
        let (base, index) = match self.rm {
            Operand::Register(register) => (register, 0),
            Operand::Memory(address) => (address.base.unwrap_or(0), address.index.unwrap_or(0)),
            Operand::None | Operand::RipRelative(_) => (0, 0),
        };
        let (reg, base) = if self.has_register_in_opcode() { (0, self.reg) } else { (self.reg, base) };
        let rex = u8::from(self.is_wide) << 3 | reg >> 3 << 2 | index >> 3 << 1 | base >> 3;
        let [map, opcode] = self.opcode.to_be_bytes();
        bytes.extend((self.other_prefix != 0).then_some(self.other_prefix));
        if let Encoding::Vex { is_256_bit } = self.encoding {
            let prefix = if self.repeat_prefix == 0 {
                self.has_operand_size_prefix.into()
            } else {
                3 - (self.repeat_prefix & 1)
            };
            let last = (!self.source & 15) << 3 | u8::from(is_256_bit) << 2 | prefix;
            if map == 1 && rex & !4 == 0 {
                bytes.extend([0xc5, (!rex & 4) << 5 | last]);
            } else {
                bytes.extend([0xc4, !rex << 5 | map, rex >> 3 << 7 | last]);
            }
        } else {
            bytes.extend(self.has_operand_size_prefix.then_some(0x66));
            bytes.extend((self.repeat_prefix != 0).then_some(self.repeat_prefix));
            bytes.extend((rex != 0 || needs_rex).then_some(0x40 | rex));
            bytes.extend([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(map)]);
        }
        bytes.push(if self.has_register_in_opcode() { opcode | self.reg & 7 } else { opcode });
        encode_operand(&mut bytes, reg, self.rm, true);
        bytes.extend(&self.immediate.to_le_bytes()[..self.immediate_size.into()]);
        bytes
    }

    pub fn is_vex(&self) -> bool {
        matches!(self.encoding, Encoding::Vex { .. })
    }
}

/// Appends the ModRM byte, the SIB byte and the displacement.
#[inline]
pub fn encode_operand(bytes: &mut impl Extend<u8>, reg: u8, operand: Operand, allows_short_displacement: bool) {
    let reg = (reg & 7) << 3;
    let Address { base, index, log2_scale, displacement } = match operand {
        Operand::None => return,
        Operand::Register(register) => return bytes.extend([0xc0 | reg | register & 7]),
        Operand::RipRelative(displacement) => {
            return bytes.extend([reg | RBP].into_iter().chain(displacement.to_le_bytes()));
        }
        Operand::Memory(address) => address,
    };
    let (mode, displacement_size) = match base {
        None => (0, 4),
        Some(base) if displacement == 0 && base & 7 != RBP => (0, 0),
        _ if allows_short_displacement && i8::try_from(displacement).is_ok() => (0x40, 1),
        _ => (0x80, 4),
    };
    match (base, index) {
        (Some(base), None) if base & 7 != RSP => bytes.extend([mode | reg | base & 7]),
        _ => bytes
            .extend([mode | reg | RSP, log2_scale << 6 | (index.unwrap_or(RSP) & 7) << 3 | base.unwrap_or(RBP) & 7]),
    }
    bytes.extend(displacement.to_le_bytes().into_iter().take(displacement_size));
}

#[inline]
fn read_signed(bytes: &[u8]) -> i64 {
    match *bytes {
        [byte] => (byte as i8).into(),
        [first, second] => i16::from_le_bytes([first, second]).into(),
        [first, second, third, fourth] => i32::from_le_bytes([first, second, third, fourth]).into(),
        _ => bytes.first_chunk().map_or(0, |&bytes| i64::from_le_bytes(bytes)),
    }
}
