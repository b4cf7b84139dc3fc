//! Types.

mod display;
mod table;

pub use table::Types;

/// A type id. Scalar types are encoded in the id; other types are indices into [`Types`].
///
/// Threads intern types in a nondeterministic order, so output order must never depend on type ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

const TAG_MASK: u32 = 3 << 30;
const INTEGER_TAG: u32 = 1 << 30;
const POINTER_TAG: u32 = 2 << 30;
const INTERNED_TAG: u32 = 3 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float {
    Half,
    BFloat,
    Single,
    Double,
    X87,
    Quad,
}

impl Float {
    const ALL: [Self; 6] = [Self::Half, Self::BFloat, Self::Single, Self::Double, Self::X87, Self::Quad];

    pub const fn get_bit_width(self) -> u32 {
        [16, 16, 32, 64, 80, 128][self as usize]
    }

    /// Returns the width of the significand field. For x87 it includes the explicit integer bit.
    pub const fn get_significand_width(self) -> u32 {
        [10, 7, 23, 52, 64, 112][self as usize]
    }

    pub const fn get_name(self) -> &'static str {
        ["half", "bfloat", "float", "double", "x86_fp80", "fp128"][self as usize]
    }
}

impl Type {
    pub const FLOAT: Self = Self::get_float(Float::Single);
    pub const DOUBLE: Self = Self::get_float(Float::Double);
    pub const VOID: Self = Self(8);
    pub const LABEL: Self = Self(9);
    pub const METADATA: Self = Self(10);
    pub const TOKEN: Self = Self(11);
    pub const I1: Self = Self::get_int(1);
    pub const I8: Self = Self::get_int(8);
    pub const I16: Self = Self::get_int(16);
    pub const I32: Self = Self::get_int(32);
    pub const I64: Self = Self::get_int(64);
    pub const I128: Self = Self::get_int(128);
    pub const PTR: Self = Self::get_pointer(0);

    pub const fn get_int(bits: u32) -> Self {
        Self(INTEGER_TAG | bits)
    }

    pub const fn get_float(format: Float) -> Self {
        Self(format as u32)
    }

    /// Returns the pointer type for `address_space`, which must fit in 24 bits.
    pub const fn get_pointer(address_space: u32) -> Self {
        Self(POINTER_TAG | address_space)
    }

    #[inline]
    pub fn get_int_width(self) -> Option<u32> {
        (self.0 & TAG_MASK == INTEGER_TAG).then_some(self.0 & !TAG_MASK)
    }

    #[inline]
    pub fn as_float(self) -> Option<Float> {
        Float::ALL.get(self.0 as usize).copied()
    }

    #[inline]
    pub fn get_address_space(self) -> Option<u32> {
        (self.0 & TAG_MASK == POINTER_TAG).then_some(self.0 & !TAG_MASK)
    }

    pub fn is_int(self) -> bool {
        self.get_int_width().is_some()
    }

    pub fn is_pointer(self) -> bool {
        self.get_address_space().is_some()
    }

    /// Whether this is an integer, a float or a pointer.
    #[inline]
    pub fn is_scalar(self) -> bool {
        self.is_int() || self.is_pointer() || self.as_float().is_some()
    }
}

/// A derived or named type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Compound {
    Vector {
        element: Type,
        lanes: u32,
    },
    Array {
        element: Type,
        length: u64,
    },
    /// An identified struct has a `name` and is distinct from every other struct type.
    Struct {
        name: Option<Box<str>>,
        fields: Box<[Type]>,
        packed: bool,
    },
    Function {
        result: Type,
        params: Box<[Type]>,
        variadic: bool,
    },
    /// `<vscale x N x T>`, which is unsized. Its operand is `<N x T>`, which replaces it in a function body.
    Scalable(Type),
    /// An unsized type, stored as its source text: an opaque struct, or a type that is accepted only in declarations.
    Opaque(Box<str>),
}

impl Compound {
    /// Returns the directly contained types.
    pub fn iter_subtypes(&self) -> impl Iterator<Item = Type> {
        let (first, rest): (Option<Type>, &[Type]) = match self {
            Self::Vector { element, .. } | Self::Array { element, .. } => (Some(*element), &[]),
            Self::Struct { fields, .. } => (None, fields),
            Self::Function { result, params, .. } => (Some(*result), params),
            Self::Scalable(fixed) => (Some(*fixed), &[]),
            Self::Opaque(_) => (None, &[]),
        };
        first.into_iter().chain(rest.iter().copied())
    }
}
