//! The register fields of each instruction class.

use llc_backend::machine::{FIRST_VECTOR, FLAGS, RegisterMask};

/// The register number of `sp` or of the zero register.
pub const SP_OR_ZERO: u32 = 31;

/// A five-bit register field.
#[derive(Clone, Copy, Default)]
pub struct Field {
    pub shift: u8,
    pub is_vector: bool,
    pub is_read: bool,
    pub is_written: bool,
    /// Whether register 31 is `sp`.
    pub allows_sp: bool,
}

impl Field {
    pub fn get_number(self, word: u32) -> u32 {
        word >> self.shift & 31
    }

    /// Returns `None` for `sp` and the zero register.
    pub fn get_mask_index(self, word: u32) -> Option<u8> {
        let number = self.get_number(word) as u8;
        if self.is_vector { Some(FIRST_VECTOR + number) } else { (number < 31).then_some(number) }
    }

    const fn to_vector(self, is_vector: bool) -> Self {
        Self { is_vector, ..self }
    }

    const fn with_sp(self, allows_sp: bool) -> Self {
        Self { allows_sp, ..self }
    }

    /// Makes a destination an input too.
    const fn with_input(self, is_read: bool) -> Self {
        Self { is_read, ..self }
    }
}

const NONE: Field = Field { shift: 0, is_vector: false, is_read: false, is_written: false, allows_sp: false };
const RD: Field = Field { is_written: true, ..NONE };
const RN: Field = Field { shift: 5, is_read: true, ..NONE };
const RM: Field = Field { shift: 16, ..RN };
const RA: Field = Field { shift: 10, ..RN };
const VD: Field = RD.to_vector(true);
const VN: Field = RN.to_vector(true);
const VM: Field = RM.to_vector(true);

#[derive(Clone, Copy)]
pub struct Form {
    pub fields: [Field; 4],
    pub implicit_reads: RegisterMask,
    pub implicit_writes: RegisterMask,
    /// Whether it accesses memory or may raise a floating-point exception.
    pub has_side_effects: bool,
    /// Whether `fields` may list a field that is not a register, so that registers cannot be renamed.
    pub is_approximate: bool,
}

impl Form {
    fn new<const N: usize>(list: [Field; N]) -> Self {
        let fields = std::array::from_fn(|index| list.get(index).copied().unwrap_or(NONE));
        Self { fields, implicit_reads: 0, implicit_writes: 0, has_side_effects: false, is_approximate: false }
    }

    fn with_flags(self, is_read: bool, is_written: bool) -> Self {
        Self { implicit_reads: FLAGS * u64::from(is_read), implicit_writes: FLAGS * u64::from(is_written), ..self }
    }

    fn with_side_effects(self) -> Self {
        Self { has_side_effects: true, ..self }
    }
}

/// A load or store of one register, without writeback.
#[derive(Clone, Copy)]
pub struct MemoryAccess {
    pub log2_size: u32,
    pub is_store: bool,
    pub is_vector: bool,
    /// `None` for a register offset.
    pub offset: Option<i32>,
}

pub fn decode_memory_access(word: u32) -> Option<MemoryAccess> {
    let (is_vector, opcode) = (word >> 26 & 1 != 0, word >> 22 & 3);
    let log2_size = if is_vector && opcode >= 2 { 4 } else { word >> 30 };
    let offset = match (word & 0x3b00_0000, word & 0x20_0c00) {
        _ if !is_vector && log2_size == 3 && opcode >= 2 => return None, // prfm
        (0x3900_0000, _) => Some(((word >> 10 & 0xfff) << log2_size) as i32),
        (0x3800_0000, 0) => Some((word as i32) << 11 >> 23),
        (0x3800_0000, 0x20_0800) => None,
        _ => return None,
    };
    Some(MemoryAccess { log2_size, is_store: if is_vector { opcode & 1 == 0 } else { opcode == 0 }, is_vector, offset })
}

/// Returns `None` for an instruction whose effects are not modelled.
#[inline]
pub fn find_form(word: u32) -> Option<Form> {
    let sets_flags = word >> 29 & 1 != 0;
    let logic_sets_flags = word >> 29 & 3 == 3;
    Some(match word >> 24 & 0x1f {
        // adr, adrp
        0x10 => Form::new([RD]),
        0x11 if word >> 23 & 1 == 0 => {
            Form::new([RD.with_sp(!sets_flags), RN.with_sp(true)]).with_flags(false, sets_flags)
        }
        0x12 if word >> 23 & 1 == 0 => {
            Form::new([RD.with_sp(!logic_sets_flags), RN]).with_flags(false, logic_sets_flags)
        }
        // movn, movz, movk
        0x12 => Form::new([RD.with_input(word >> 29 & 3 == 3)]),
        // Pointer authentication, bitfield moves, then extr
        0x13 if word >> 29 & 3 == 3 => return None,
        0x13 if word >> 23 & 1 == 0 => Form::new([RD.with_input(word >> 29 & 3 == 1), RN]),
        0x13 => Form::new([RD, RN, RM]),
        0x0a => Form::new([RD, RN, RM]).with_flags(false, logic_sets_flags),
        0x0b => {
            let is_extended = word >> 21 & 1 != 0;
            Form::new([RD.with_sp(is_extended && !sets_flags), RN.with_sp(is_extended), RM])
                .with_flags(false, sets_flags)
        }
        0x1a => match word >> 21 & 7 {
            0 if word & 0xfc00 == 0 => Form::new([RD, RN, RM]).with_flags(true, sets_flags),
            2 => Form::new([RN, if word >> 11 & 1 == 0 { RM } else { NONE }]).with_flags(true, true),
            4 => Form::new([RD, RN, RM]).with_flags(true, false),
            6 if word >> 29 & 3 == 0 && matches!(word >> 10 & 0x3f, 2 | 3 | 8..=11) => Form::new([RD, RN, RM]),
            6 if word >> 29 & 3 == 2 && word >> 13 & 0xff == 0 => Form::new([RD, RN]),
            _ => return None,
        },
        0x1b => Form::new([RD, RN, RM, RA]),
        0x18 | 0x19 | 0x1c | 0x1d => {
            let access = decode_memory_access(word)?;
            let register = if access.is_store { Field { shift: 0, ..RN } } else { RD };
            let index = if access.offset.is_none() { RM } else { NONE };
            Form::new([register.to_vector(access.is_vector), RN.with_sp(true), index]).with_side_effects()
        }
        0x0e | 0x0f | 0x1e | 0x1f => find_simd_form(word)?.with_side_effects(),
        // mrs of tpidr_el0
        0x15 if word & !31 == 0xd53b_d040 => Form::new([RD]),
        _ => return None,
    })
}

fn find_simd_form(word: u32) -> Option<Form> {
    let is_scalar_float = word & 0x5e00_0000 == 0x1e00_0000;
    Some(match word {
        _ if is_scalar_float && word >> 24 & 1 != 0 => Form::new([VD, VN, VM, RA.to_vector(true)]),
        // Conversions between integer and floating-point registers.
        _ if is_scalar_float && (word >> 21 & 1 == 0 || word & 0xfc00 == 0) => match word >> 16 & 7 {
            2 | 3 if word >> 19 & 3 != 0 => return None,
            2 | 3 | 7 => Form::new([VD.with_input(word >> 19 & 3 == 1), RN]),
            6 if word >> 19 & 3 == 3 => return None,
            _ => Form::new([RD, VN]),
        },
        _ if is_scalar_float => match word >> 10 & 0x1f {
            0x10 => Form::new([VD, VN]),
            low if low & 15 == 8 => Form::new([VN, if word & 8 == 0 { VM } else { NONE }]).with_flags(false, true),
            low if low & 7 == 4 => Form::new([VD]),
            low if low & 3 == 1 => Form::new([VN, VM]).with_flags(true, true),
            low => Form::new([VD, VN, VM]).with_flags(low & 3 == 3, false),
        },
        // dup, ins, smov and umov with an integer register.
        _ if word & 0xbfe0_fc00 == 0x0e00_0c00 => Form::new([VD, RN]),
        _ if word & 0xffe0_fc00 == 0x4e00_1c00 => Form::new([VD.with_input(true), RN]),
        _ if word & 0xbfe0_ec00 == 0x0e00_2c00 => Form::new([RD, VN]),
        // Cryptographic instructions with four registers, and reserved encodings of the moves above.
        _ if word >> 31 != 0 || word & 0xbf20_8400 == 0x0e00_0400 && word & 0x7800 != 0 => return None,
        // A table of several registers, and forms with an element operand.
        _ if word & 0xbfe0_8c00 == 0x0e00_0000 && word & 0x6000 != 0 || word >> 24 & 1 != 0 && word >> 10 & 1 == 0 => {
            return None;
        }
        // orr
        _ if word & 0xffe0_fc00 == 0x4ea0_1c00 => Form::new([VD, VN, VM]),
        _ => Form { is_approximate: true, ..Form::new([VD.with_input(true), VN, VM]) },
    })
}
