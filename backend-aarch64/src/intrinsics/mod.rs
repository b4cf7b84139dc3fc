//! Table-driven lowering of the AArch64 intrinsics. None of them requires the assembler.

mod machine;
mod portable;
mod rounding;
mod scalar;
mod shape;
mod vector;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use llc_backend::Builder;
use llc_backend::call_info::{IntrinsicCall, Prototype};
use llc_backend::repr::Parts;
use llc_ir::{Result, Types};
use machine::IntrinsicLowering;
pub use rounding::emit_round;
use shape::{Shape, ShapeSet};

/// Table entries that require the same CPU feature.
struct FeatureGroup(&'static str, &'static [IntrinsicEntry]);

/// An intrinsic's name without type suffixes, its pattern for [`Prototype::new`], the shapes that it is overloaded on,
/// and its lowering. [`Shape::decode_pattern_letter`] defines the pattern's letters.
struct IntrinsicEntry(&'static str, &'static str, ShapeSet, IntrinsicLowering);

static INTRINSICS_BY_NAME: LazyLock<BTreeMap<&str, Vec<(&str, &IntrinsicEntry)>>> = LazyLock::new(|| {
    let mut entries = BTreeMap::<_, Vec<_>>::new();
    for FeatureGroup(feature, group) in vector::GROUPS.iter().chain(scalar::GROUPS) {
        group.iter().for_each(|entry| entries.entry(entry.0).or_default().push((*feature, entry)));
    }
    entries
});

const PREFIX: &str = "llvm.aarch64.";

pub fn emit_intrinsic(builder: &mut Builder, call: &IntrinsicCall) -> Result<Parts> {
    let mut name = call.name.strip_prefix(PREFIX).unwrap_or_default();
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, suffix)| is_type_suffix(suffix)) {
        name = stem;
    }
    let entries = INTRINSICS_BY_NAME.get(name).map_or(&[][..], Vec::as_slice);
    let (entry, shape) = call.resolve_overload(builder, iter_overloads(builder.types, entries))?;
    Ok(portable::try_emit_intrinsic(builder, name, shape, call)
        .unwrap_or_else(|| machine::emit_encoded_intrinsic(builder, entry, shape, call)))
}

/// Returns the name and prototype of every overload of every supported intrinsic.
pub fn get_intrinsic_prototypes(types: &Types) -> Vec<(String, Prototype)> {
    let overloads = INTRINSICS_BY_NAME.values().flat_map(|entries| iter_overloads(types, entries));
    overloads.map(|(prototype, (entry, _))| (format!("{PREFIX}{}", entry.0), prototype)).collect()
}

fn iter_overloads(
    types: &Types,
    entries: &[(&str, &'static IntrinsicEntry)],
) -> impl Iterator<Item = (Prototype, (&'static IntrinsicEntry, Shape))> {
    entries.iter().flat_map(move |&(feature, entry)| {
        entry.2.iter().map(move |shape| {
            let needs_fp16 =
                shape.is_half() && !matches!(entry.3, IntrinsicLowering::Structures(_) | IntrinsicLowering::Lane(_));
            let features = format!("{feature}{}", if needs_fp16 { " fullfp16" } else { "" });
            (Prototype::new(entry.1, features, |letter| shape.decode_pattern_letter(types, letter)), (entry, shape))
        })
    })
}

/// Whether `component` is a type suffix such as `v4i32`, `f64`, `bf16` or `p0i8`.
fn is_type_suffix(component: &str) -> bool {
    let rest = component.strip_prefix("bf").or_else(|| component.strip_prefix(['v', 'i', 'f', 'p']));
    rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
}
