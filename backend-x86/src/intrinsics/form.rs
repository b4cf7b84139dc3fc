//! Expands the table rows into one form per intrinsic name and vector width, and builds their prototypes.

use std::borrow::Cow;
use std::sync::LazyLock;

use llc_backend::call_info::{OperandSpec, Prototype};
use llc_backend::features::Subtarget;
use llc_ir::{Type, Types};

use super::avx512::{FAMILIES, IntrinsicFamily};
use super::{FeatureGroup, Row, scalar, vector};

#[derive(Clone)]
pub(super) struct IntrinsicForm {
    pub name: Cow<'static, str>,
    pub row: &'static Row,
    pub bits: u32,
    features: Cow<'static, str>,
}

// Both tables are sorted by name and built lazily. Few modules need `AVX512_FORMS`.
static PRE_AVX512_FORMS: LazyLock<Vec<IntrinsicForm>> = LazyLock::new(|| sort_forms(expand_pre_avx512_forms()));
static AVX512_FORMS: LazyLock<Vec<IntrinsicForm>> = LazyLock::new(|| {
    let shared = PRE_AVX512_FORMS.iter().filter(|form| is_avx512(&form.name)).cloned();
    sort_forms(FAMILIES.iter().flat_map(expand_avx512_forms).chain(shared))
});

fn is_avx512(name: &str) -> bool {
    name.starts_with("avx512") || name.ends_with(".512")
}

pub(super) fn find_forms(name: &str) -> &'static [IntrinsicForm] {
    let forms: &[IntrinsicForm] = if is_avx512(name) { &AVX512_FORMS } else { &PRE_AVX512_FORMS };
    &forms[forms.partition_point(|form| *form.name < *name)..forms.partition_point(|form| *form.name <= *name)]
}

pub(super) fn iter_forms() -> impl Iterator<Item = &'static IntrinsicForm> {
    PRE_AVX512_FORMS.iter().filter(|form| !is_avx512(&form.name)).chain(AVX512_FORMS.iter())
}

fn sort_forms(forms: impl Iterator<Item = IntrinsicForm>) -> Vec<IntrinsicForm> {
    let mut forms: Vec<_> = forms.collect();
    forms.sort_by(|first, second| first.name.cmp(&second.name));
    forms
}

fn expand_pre_avx512_forms() -> impl Iterator<Item = IntrinsicForm> {
    let groups = vector::GROUPS.iter().chain(scalar::GROUPS);
    groups.flat_map(|FeatureGroup(features, rows)| rows.iter().map(move |row| (features, row))).flat_map(
        |(features, row)| {
            row.0.split(' ').enumerate().filter(|entry| entry.1 != "-").map(move |(index, name)| {
                let bits = if index == 1 { 256 } else { 128 };
                IntrinsicForm { name: name.into(), row, bits, features: features[index.min(1)].into() }
            })
        },
    )
}

fn expand_avx512_forms(
    &IntrinsicFamily(features, name_prefix, rows): &IntrinsicFamily,
) -> impl Iterator<Item = IntrinsicForm> {
    rows.iter().flat_map(move |row| {
        let names = match row.0 {
            name_list if name_list.contains(' ') => name_list.split(' ').collect(),
            template if template.contains(['*', '#']) => vec![template; 3],
            narrow if narrow.ends_with("128") => vec![narrow],
            wide => vec!["-", "-", wide],
        };
        names.into_iter().zip([128, 256, 512]).filter(|entry| entry.0 != "-").map(move |(name, bits)| {
            let name = name.replace('*', &bits.to_string()).replace('#', &compute_lane_count(row, bits).to_string());
            let features = if bits < 512 { format!("{features} avx512vl").into() } else { features.into() };
            IntrinsicForm { name: format!("{name_prefix}{name}").into(), row, bits, features }
        })
    })
}

/// Returns the lane type and lane bit width of the vector that the pattern `letter` denotes.
fn get_lane_type(letter: char) -> Option<(Type, u32)> {
    Some(match letter {
        'B' | 'b' | 'x' => (Type::I8, 8),
        'W' | 'w' | 'y' => (Type::I16, 16),
        'D' | 'd' | 'u' => (Type::I32, 32),
        'Q' | 'q' => (Type::I64, 64),
        'S' | 's' | 'v' => (Type::FLOAT, 32),
        'F' | 'f' => (Type::DOUBLE, 64),
        _ => return None,
    })
}

fn compute_lane_count(row: &Row, bits: u32) -> u32 {
    row.1.chars().filter(char::is_ascii_uppercase).find_map(get_lane_type).map_or(1, |lane| bits / lane.1)
}

impl IntrinsicForm {
    pub fn get_integer_width(&self) -> u32 {
        let stem = self.name.trim_end_matches(|last: char| last.is_ascii_digit());
        self.name[stem.len()..].parse().unwrap_or(32)
    }

    pub fn is_supported(&self, subtarget: &Subtarget) -> bool {
        self.features.split(' ').all(|feature| subtarget.has_feature(feature))
    }

    pub fn get_pattern(&self) -> &'static str {
        if self.bits < 512 { self.row.1.trim_end_matches(['r', 'e']) } else { self.row.1 }
    }

    pub fn build_prototype(&self, types: &Types) -> Prototype {
        let lanes = || compute_lane_count(self.row, self.bits);
        Prototype::new(self.get_pattern(), self.features.to_string(), |letter| match (letter, get_lane_type(letter)) {
            ('A'..='Z', Some((lane, bits))) => OperandSpec::Value(types.get_vector_type(lane, self.bits / bits)),
            ('x' | 'y' | 'u' | 'v', Some((lane, bits))) => {
                OperandSpec::Value(types.get_vector_type(lane, lanes().max(128 / bits)))
            }
            (_, Some((lane, bits))) => OperandSpec::Value(types.get_vector_type(lane, 128 / bits)),
            ('M', _) => OperandSpec::Value(types.get_vector_type(Type::I1, lanes())),
            ('m', _) => OperandSpec::Value(Type::get_int(lanes().max(8))),
            ('p', _) => OperandSpec::Value(Type::PTR),
            ('n', _) => OperandSpec::Value(Type::get_int(self.get_integer_width())),
            ('i', _) => OperandSpec::Immediate(Type::I8, 0..=u32::MAX),
            ('j', _) => OperandSpec::Immediate(Type::I32, 0..=u32::MAX),
            ('c', _) => OperandSpec::Immediate(Type::I8, 0..=31),
            ('l', _) => OperandSpec::Immediate(Type::I32, 0..=31),
            ('k', _) => OperandSpec::Immediate(Type::I32, 0..=15),
            ('z', _) => OperandSpec::Immediate(Type::I8, 1..=8),
            ('g', _) => OperandSpec::Immediate(Type::I32, 1..=8),
            ('r', _) => OperandSpec::Immediate(Type::I32, 4..=11),
            ('e', _) => OperandSpec::Immediate(Type::I32, 4..=8),
            (size_digit, _) => OperandSpec::Value(Type::get_int(8 * (size_digit as u32 - '0' as u32))),
        })
    }
}
