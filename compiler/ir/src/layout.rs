//! A target's data layout: the sizes and alignments of scalars.

/// A power-of-two alignment in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    pub const ONE: Self = Self(0);

    pub fn from_bytes(bytes: u64) -> Option<Self> {
        bytes.is_power_of_two().then(|| Self(bytes.trailing_zeros() as u8))
    }

    /// The smallest alignment of at least `size` bytes.
    pub fn from_min_bytes(size: u64) -> Self {
        Self(size.clamp(1, 1 << 63).next_power_of_two().trailing_zeros() as u8)
    }

    pub fn to_bytes(self) -> u64 {
        1 << self.0
    }

    /// Rounds `offset` up to a multiple of this alignment, saturating on overflow.
    pub fn align_offset(self, offset: u64) -> u64 {
        offset.checked_next_multiple_of(self.to_bytes()).unwrap_or(u64::MAX)
    }

    /// Returns the alignment of `address + offset`, where `address` has this alignment.
    pub fn with_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Alignments {
    pub abi: Align,
    pub preferred: Align,
}

impl Alignments {
    pub fn from_align(align: Align) -> Self {
        Self { abi: align, preferred: align }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PointerLayout {
    pub bits: u32,
    pub alignments: Alignments,
}

#[derive(Clone, Debug)]
pub struct DataLayout {
    /// These three tables are sorted by key: a bit width or an address space.
    integers: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    pointers: Vec<(u32, PointerLayout)>,
    pub aggregate: Alignments,
}

impl DataLayout {
    /// Parses the `i`, `f` and `p` entries of a backend's data layout string, which override LLVM's defaults.
    pub(crate) fn parse_string(text: &str) -> Option<Self> {
        let natural_entry = |bits: u32| (bits, Alignments::from_align(Align::from_min_bytes(u64::from(bits / 8))));
        let mut layout = Self {
            integers: vec![natural_entry(1), natural_entry(8), natural_entry(16), natural_entry(32)],
            floats: Vec::new(),
            pointers: vec![(0, PointerLayout { bits: 64, alignments: natural_entry(64).1 })],
            aggregate: Alignments { abi: Align::ONE, preferred: Align(3) },
        };
        layout.integers.push((64, Alignments { abi: Align(2), preferred: Align(3) }));
        text.split('-').try_for_each(|entry| layout.apply_entry(entry))?;
        Some(layout)
    }

    fn apply_entry(&mut self, entry: &str) -> Option<()> {
        let (specifier, rest) = entry.split_at_checked(1)?;
        let numbers: Vec<u32> = rest.split(':').map(|field| field.parse().ok()).collect::<Option<_>>()?;
        let to_align = |bits: u32| Align::from_min_bytes(u64::from(bits / 8));
        let to_alignments = |abi, preferred| Alignments { abi: to_align(abi), preferred: to_align(preferred) };
        match (specifier, &numbers[..]) {
            ("i", &[bits, abi]) => set_entry(&mut self.integers, bits, to_alignments(abi, abi)),
            ("i", &[bits, abi, preferred]) => set_entry(&mut self.integers, bits, to_alignments(abi, preferred)),
            ("f", &[bits, abi]) => set_entry(&mut self.floats, bits, to_alignments(abi, abi)),
            ("p", &[address_space, bits, abi]) => {
                let layout = PointerLayout { bits, alignments: to_alignments(abi, abi) };
                set_entry(&mut self.pointers, address_space, layout);
            }
            _ => return None,
        }
        Some(())
    }

    /// Returns the alignments of the narrowest entry of at least `bits` bits, or of the widest entry if there is none.
    pub fn get_integer_alignments(&self, bits: u32) -> Alignments {
        let index = self.integers.partition_point(|&(width, _)| width < bits);
        self.integers[index.min(self.integers.len() - 1)].1
    }

    pub fn get_float_alignments(&self, bits: u32) -> Alignments {
        find_alignments_or_natural(&self.floats, bits.into())
    }

    pub fn get_vector_alignments(&self, bits: u64) -> Alignments {
        find_alignments_or_natural(&[], bits)
    }

    pub fn get_pointer_layout(&self, address_space: u32) -> PointerLayout {
        self.pointers.iter().find(|entry| entry.0 == address_space).unwrap_or(&self.pointers[0]).1
    }
}

fn set_entry<T>(table: &mut Vec<(u32, T)>, key: u32, value: T) {
    match table.binary_search_by_key(&key, |entry| entry.0) {
        Ok(index) => table[index].1 = value,
        Err(index) => table.insert(index, (key, value)),
    }
}

fn find_alignments_or_natural(table: &[(u32, Alignments)], bits: u64) -> Alignments {
    let explicit_entry = table.iter().find(|entry| u64::from(entry.0) == bits);
    explicit_entry.map_or(Alignments::from_align(Align::from_min_bytes(bits.div_ceil(8))), |entry| entry.1)
}
