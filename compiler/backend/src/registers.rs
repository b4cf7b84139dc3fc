//! Machine registers, by their hardware numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reg {
    Int(u8),
    Vector(u8),
    /// An x87 stack register, indexed from the top of the stack.
    X87(u8),
}

/// Returns `N` consecutively numbered registers, starting at `first`.
pub const fn make_register_range<const N: usize>(first: Reg) -> [Reg; N] {
    let mut registers = [first; N];
    let mut index = 0;
    while index < N {
        let (Reg::Int(number) | Reg::Vector(number) | Reg::X87(number)) = &mut registers[index];
        *number += index as u8;
        index += 1;
    }
    registers
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet(u128);

impl Reg {
    pub fn get_number(self) -> u8 {
        let (Self::Int(number) | Self::Vector(number) | Self::X87(number)) = self;
        number
    }

    const fn to_bit_mask(self) -> u128 {
        1 << match self {
            Self::Int(number) => number,
            Self::Vector(number) => 32 + number,
            Self::X87(number) => 64 + number,
        }
    }
}

impl RegSet {
    pub const EMPTY: Self = Self(0);

    pub const fn from_slice(mut registers: &[Reg]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = registers {
            bits |= first.to_bit_mask();
            registers = rest;
        }
        Self(bits)
    }

    /// Adds the vector registers `first..=last`.
    pub const fn with_vectors(self, first: u8, last: u8) -> Self {
        Self(self.0 | (Reg::Vector(last + 1).to_bit_mask() - Reg::Vector(first).to_bit_mask()))
    }

    pub const fn contains(self, register: Reg) -> bool {
        self.0 & register.to_bit_mask() != 0
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn insert(&mut self, register: Reg) {
        self.0 |= register.to_bit_mask();
    }

    pub fn iter(self) -> impl Iterator<Item = Reg> {
        (0..32).map(Reg::Int).chain((0..32).map(Reg::Vector)).filter(move |&register| self.contains(register))
    }
}

impl FromIterator<Reg> for RegSet {
    fn from_iter<I: IntoIterator<Item = Reg>>(registers: I) -> Self {
        Self(registers.into_iter().fold(0, |bits, register| bits | register.to_bit_mask()))
    }
}

/// A target's special-purpose registers and DWARF register numbers.
pub struct RegisterInfo {
    pub stack_pointer: Reg,
    pub frame_pointer: Reg,
    /// The register that holds the return address on entry, if the call does not push it.
    pub link_register: Option<Reg>,
    /// Holds no argument or result in any calling convention.
    pub scratch: Reg,
    /// Holds no argument in any callee-pop calling convention.
    pub vector_scratch: Reg,
    /// The integer and vector argument registers, then the result registers, of Cranelift's C calling convention.
    pub native_arguments: [&'static [Reg]; 2],
    pub native_results: [&'static [Reg]; 2],
    /// The register of Cranelift's `StructReturn` parameter, if it is not an ordinary argument register.
    pub native_struct_return: Option<Reg>,
    /// The DWARF number of each integer register.
    pub dwarf_int_numbers: &'static [u16],
    pub dwarf_first_vector: u16,
    pub dwarf_return_address: u16,
}

impl RegisterInfo {
    pub fn to_dwarf_register(&self, register: Reg) -> gimli::Register {
        gimli::Register(match register {
            Reg::Int(number) => self.dwarf_int_numbers[usize::from(number)],
            Reg::Vector(number) => self.dwarf_first_vector + u16::from(number),
            Reg::X87(_) => unreachable!("no CFI instruction refers to an x87 register"),
        })
    }
}
