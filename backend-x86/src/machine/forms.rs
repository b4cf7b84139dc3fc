//! How each instruction uses its operands, the implicit registers and the flags.

use llc_backend::machine::{FIRST_VECTOR, FLAGS, RegisterMask};

use super::fields::{Encoding, Fields, Operand};

const RAX: RegisterMask = 1;
const RCX: RegisterMask = 1 << 1;
const RDX: RegisterMask = 1 << 2;
const XMM0: RegisterMask = 1 << FIRST_VECTOR;

/// How an instruction uses one operand field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Usage(u8);

impl Usage {
    pub fn is_read(self) -> bool {
        self.0 & READ.0 != 0
    }

    pub fn is_written(self) -> bool {
        self.0 & WRITE.0 != 0
    }

    pub fn is_byte(self) -> bool {
        self.0 & BYTE != 0
    }

    /// Returns the mask index of the register with this `number` in the field.
    pub fn get_mask_index(self, number: u8) -> u8 {
        number + (self.0 & FIRST_VECTOR)
    }

    const fn with(self, bits: u8) -> Self {
        if self.0 == 0 { self } else { Self(self.0 | bits) }
    }
}

const BYTE: u8 = 4;

pub const UNUSED: Usage = Usage(0);
pub const READ: Usage = Usage(1);
pub const WRITE: Usage = Usage(2);
const MODIFY: Usage = Usage(3);
const VECTOR_READ: Usage = READ.with(FIRST_VECTOR);
const VECTOR_WRITE: Usage = WRITE.with(FIRST_VECTOR);
const VECTOR_MODIFY: Usage = MODIFY.with(FIRST_VECTOR);

#[derive(Clone, Copy)]
pub struct Form {
    /// For the fields `reg`, `rm` and `source`.
    pub usages: [Usage; 3],
    pub implicit_reads: RegisterMask,
    pub implicit_writes: RegisterMask,
    /// Whether it may trap, raise a floating-point exception or transfer control.
    pub has_side_effects: bool,
}

impl Form {
    const fn new(reg: Usage, rm: Usage) -> Self {
        Self { usages: [reg, rm, UNUSED], implicit_reads: 0, implicit_writes: 0, has_side_effects: false }
    }

    const fn with_implicit(self, reads: RegisterMask, writes: RegisterMask) -> Self {
        Self { implicit_reads: self.implicit_reads | reads, implicit_writes: self.implicit_writes | writes, ..self }
    }

    const fn with_flags_written(self) -> Self {
        self.with_implicit(0, FLAGS)
    }

    const fn with_flags_modified(self) -> Self {
        self.with_implicit(FLAGS, FLAGS)
    }

    const fn with_side_effects(self) -> Self {
        Self { has_side_effects: true, ..self }
    }

    const fn with_source(self, source: Usage) -> Self {
        Self { usages: [self.usages[0], self.usages[1], source], ..self }
    }

    /// Applies the operand size. The low bit of many opcodes is clear for byte operands.
    ///
    /// A narrow write of an operand counts as a write of the whole register, since Cranelift leaves the bits above a
    /// narrow value undefined.
    fn with_operand_size(self, fields: &Fields, is_byte: bool) -> Self {
        let bits = match is_byte {
            true => BYTE,
            false if fields.has_operand_size_prefix && !fields.is_wide => 0,
            false => return self,
        };
        let form = Self { usages: self.usages.map(|usage| usage.with(bits)), ..self };
        form.with_implicit(self.implicit_writes & !FLAGS, 0)
    }
}

/// Returns `None` for an instruction whose effects are not modelled.
#[inline]
pub fn find_form(fields: &Fields) -> Option<Form> {
    match (fields.encoding, fields.opcode) {
        (Encoding::Evex | Encoding::Vex { is_256_bit: true }, _) => None,
        (_, ..0x100) => find_one_byte_form(fields),
        (Encoding::Vex { .. }, 0x2f2..=0x2f7 | 0x3f0) => find_bmi_form(fields),
        (Encoding::Legacy | Encoding::Rex, 0x140..=0x14f | 0x190..=0x1bf | 0x1c8) => find_two_byte_form(fields),
        // prefetch
        (Encoding::Legacy | Encoding::Rex, 0x118)
            if matches!(fields.rm, Operand::Memory(_) | Operand::RipRelative(_)) =>
        {
            Some(Form::new(UNUSED, READ).with_side_effects())
        }
        _ => find_vector_form(fields),
    }
}

/// `operation` numbers `add`, `or`, `adc`, `sbb`, `and`, `sub`, `xor` and `cmp`.
fn describe_arithmetic(operation: u8, create_form: impl FnOnce(Usage) -> Form) -> Form {
    let form = create_form(if operation == 7 { READ } else { MODIFY });
    form.with_implicit(if matches!(operation, 2 | 3) { FLAGS } else { 0 }, FLAGS)
}

#[inline]
fn find_one_byte_form(fields: &Fields) -> Option<Form> {
    let (opcode, extension) = (fields.opcode as u8, fields.reg & 7);
    let form = match opcode {
        0x31 | 0x33 if fields.rm == Operand::Register(fields.reg) => Form::new(WRITE, WRITE).with_flags_written(),
        ..0x40 => describe_arithmetic(opcode >> 3, |destination| match opcode & 7 {
            0 | 1 => Form::new(READ, destination),
            2 | 3 => Form::new(destination, READ),
            _ => Form::new(UNUSED, UNUSED).with_implicit(RAX, if destination == MODIFY { RAX } else { 0 }),
        }),
        0x63 | 0x8a | 0x8b | 0x8d => Form::new(WRITE, READ),
        0x69 | 0x6b => Form::new(WRITE, READ).with_flags_written(),
        0x80 | 0x81 | 0x83 => describe_arithmetic(extension, |destination| Form::new(UNUSED, destination)),
        0x84 | 0x85 => Form::new(READ, READ).with_flags_written(),
        0x88 | 0x89 => Form::new(READ, WRITE),
        0x98 => return Some(Form::new(UNUSED, UNUSED).with_implicit(RAX, RAX)),
        0x99 => Form::new(UNUSED, UNUSED).with_implicit(RAX, RDX),
        0xa8 | 0xa9 => Form::new(UNUSED, UNUSED).with_implicit(RAX, FLAGS),
        0xb0 | 0xb8 => return Some(Form::new(WRITE, UNUSED).with_operand_size(fields, opcode == 0xb0)),
        // A rotation changes only some flags, and a shift by 0 none.
        0xc0 | 0xc1 | 0xd0 | 0xd1 if extension >= 4 && (opcode > 0xc1 || fields.immediate & 31 != 0) => {
            Form::new(UNUSED, MODIFY).with_flags_written()
        }
        0xc0 | 0xc1 | 0xd0 | 0xd1 => Form::new(UNUSED, MODIFY).with_flags_modified(),
        0xd2 | 0xd3 => Form::new(UNUSED, MODIFY).with_implicit(RCX | FLAGS, FLAGS),
        0xc6 | 0xc7 if extension == 0 => Form::new(UNUSED, WRITE),
        0xe8 => return Some(Form::new(UNUSED, UNUSED).with_side_effects()),
        0xf6 | 0xf7 => match extension {
            0 => Form::new(UNUSED, READ).with_flags_written(),
            1 => return None,
            2 => Form::new(UNUSED, MODIFY),
            3 => Form::new(UNUSED, MODIFY).with_flags_written(),
            4 | 5 => Form::new(UNUSED, READ).with_implicit(RAX, RAX | RDX | FLAGS),
            _ => Form::new(UNUSED, READ).with_implicit(RAX | RDX, RAX | RDX | FLAGS).with_side_effects(),
        },
        0xfe | 0xff if extension < 2 => Form::new(UNUSED, MODIFY).with_flags_modified(),
        0xff if matches!(extension, 2 | 4) => Form::new(UNUSED, READ).with_side_effects(),
        _ => return None,
    };
    Some(form.with_operand_size(fields, opcode & 1 == 0))
}

fn find_two_byte_form(fields: &Fields) -> Option<Form> {
    let form = match fields.opcode as u8 {
        0x40..=0x4f => Form::new(MODIFY, READ).with_implicit(FLAGS, 0),
        0x90..=0x9f => return Some(Form::new(UNUSED, WRITE).with_implicit(FLAGS, 0).with_operand_size(fields, true)),
        0xa3 => Form::new(READ, READ).with_flags_modified(),
        0xa4 | 0xac => Form::new(READ, MODIFY).with_flags_modified(),
        0xaf => Form::new(MODIFY, READ).with_flags_written(),
        0xb6 | 0xbe => Form::new(WRITE, READ.with(BYTE)),
        0xb7 | 0xbf => Form::new(WRITE, READ),
        0xb8 | 0xbc | 0xbd if fields.repeat_prefix == 0xf3 => Form::new(WRITE, READ).with_flags_written(),
        0xba if fields.reg & 7 == 4 => Form::new(UNUSED, READ).with_flags_modified(),
        0xbc | 0xbd => Form::new(MODIFY, READ).with_flags_written(),
        0xc8 => Form::new(MODIFY, UNUSED),
        _ => return None,
    };
    Some(form.with_operand_size(fields, false))
}

fn find_bmi_form(fields: &Fields) -> Option<Form> {
    let (binary, has_prefix) =
        (Form::new(WRITE, READ).with_source(READ), fields.has_operand_size_prefix || fields.repeat_prefix != 0);
    Some(match fields.opcode {
        // andn, bzhi, bextr
        0x2f2 | 0x2f5 | 0x2f7 if !has_prefix => binary.with_flags_written(),
        // pdep, pext, shifts
        0x2f5 | 0x2f7 => binary,
        // blsr, blsmsk, blsi
        0x2f3 => Form::new(UNUSED, READ).with_source(WRITE).with_flags_written(),
        // mulx
        0x2f6 => Form::new(WRITE, READ).with_source(WRITE).with_implicit(RDX, 0),
        // rorx
        0x3f0 => Form::new(WRITE, READ),
        _ => return None,
    })
}

fn find_vector_form(fields: &Fields) -> Option<Form> {
    let is_scalar = fields.repeat_prefix != 0;
    let is_register = matches!(fields.rm, Operand::Register(_));
    // Without VEX the first source is also the destination.
    let create_binary = |second: Usage| match fields.is_vex() {
        true => Form::new(VECTOR_WRITE, second).with_source(VECTOR_READ),
        false => Form::new(VECTOR_MODIFY, second),
    };
    let (unary, store) = (Form::new(VECTOR_WRITE, VECTOR_READ), Form::new(VECTOR_READ, VECTOR_WRITE));
    let form = match fields.opcode {
        // The result of these does not depend on the register.
        0x157 | 0x1ef if fields.is_vex() && fields.rm == Operand::Register(fields.source) => {
            Form::new(VECTOR_WRITE, UNUSED)
        }
        0x157 | 0x1ef if !fields.is_vex() && fields.rm == Operand::Register(fields.reg) => {
            Form::new(VECTOR_WRITE, VECTOR_WRITE)
        }
        0x110 if is_scalar && is_register => create_binary(VECTOR_READ),
        0x111 if is_scalar && is_register => return None,
        0x112 | 0x116 if is_scalar => unary,
        0x151..=0x153 | 0x15a if is_scalar => create_binary(VECTOR_READ),
        0x110 | 0x128 | 0x151..=0x153 | 0x15a | 0x15b | 0x16f | 0x170 | 0x1e6 | 0x308 | 0x309 => unary,
        0x218 | 0x21c..=0x21e | 0x220..=0x225 | 0x230..=0x235 | 0x258 | 0x259 | 0x278 | 0x279 => unary,
        0x17e if is_scalar => unary,
        0x111 | 0x129 | 0x17f => store,
        0x113 | 0x117 | 0x1d6 if !is_register => store,
        0x16e => Form::new(VECTOR_WRITE, READ),
        0x12a if is_scalar => create_binary(READ),
        0x1c4 | 0x320 | 0x322 => create_binary(READ),
        0x12c | 0x12d if is_scalar => Form::new(WRITE, VECTOR_READ),
        0x150 | 0x1c5 | 0x1d7 => Form::new(WRITE, VECTOR_READ),
        0x17e | 0x314..=0x317 => Form::new(VECTOR_READ, WRITE),
        0x12e | 0x12f | 0x217 => Form::new(VECTOR_READ, VECTOR_READ).with_flags_written(),
        0x171..=0x173 if fields.is_vex() => Form::new(UNUSED, VECTOR_READ).with_source(VECTOR_WRITE),
        0x171..=0x173 => Form::new(UNUSED, VECTOR_MODIFY),
        0x210 | 0x214 | 0x215 => create_binary(VECTOR_READ).with_implicit(XMM0, 0),
        0x296..=0x2bf if fields.is_vex() => Form::new(VECTOR_MODIFY, VECTOR_READ).with_source(VECTOR_READ),
        0x112 | 0x114..=0x116 | 0x154..=0x159 | 0x15c..=0x16d | 0x174..=0x176 | 0x1c2 | 0x1c6 => {
            create_binary(VECTOR_READ)
        }
        0x1d1..=0x1d5 | 0x1d8..=0x1e5 | 0x1e8..=0x1ef | 0x1f1..=0x1f6 | 0x1f8..=0x1fe => create_binary(VECTOR_READ),
        0x200..=0x20b | 0x228 | 0x229 | 0x22b | 0x237..=0x240 | 0x30a..=0x30f | 0x321 => create_binary(VECTOR_READ),
        _ => return None,
    };
    let may_raise_exception =
        matches!(fields.opcode, 0x12a..=0x12f | 0x151 | 0x158..=0x15f | 0x1c2 | 0x1e6 | 0x296..=0x2bf | 0x308..=0x30b);
    Some(Form { has_side_effects: may_raise_exception, ..form })
}
