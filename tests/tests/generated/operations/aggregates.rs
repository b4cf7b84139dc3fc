//! Probes for struct and array values, both register-allocated and memory-resident.

use super::{BOOL, ProbeGenerator};
use crate::types::{BFLOAT, TypeTree};

pub fn generate_round_trip(generator: &mut ProbeGenerator) -> Option<()> {
    let type_tree = TypeTree::Struct(
        (0..generator.rng.usize(1..5)).map(|_| choose_member_type(generator, 1)).collect::<Option<_>>()?,
    );
    let leaves = type_tree.get_leaves();
    if leaves.iter().map(|leaf| leaf.0.get_storage_type().get_bit_width() / 8).sum::<u32>() > 300 {
        return None;
    }
    let mut values = vec![String::from("zeroinitializer")];
    for (ty, path) in leaves.iter().chain(leaves.iter().take(3)) {
        let (leaf, aggregate) = (generator.generate_operand(*ty), values[values.len() - 1].clone());
        values.push(generator.emit_value(format!("insertvalue {type_tree} {aggregate}, {ty} {leaf}{path}")));
    }
    // `insertvalue` must not modify its aggregate operand, which may still be live.
    let (condition, earlier_value) =
        (generator.generate_operand(BOOL.to_scalar()), &values[generator.rng.usize(..values.len())]);
    let mut aggregate = generator.emit_value(format!(
        "select i1 {condition}, {type_tree} {earlier_value}, {type_tree} {}",
        values[values.len() - 1]
    ));
    if generator.rng.bool() {
        let (slot, qualifier) =
            (generator.emit_value(format!("alloca {type_tree}")), generator.choose_item(&["", "volatile"]));
        generator.probe.code.emit_instruction(format!("store {qualifier} {type_tree} {aggregate}, ptr {slot}"));
        aggregate = generator.emit_value(format!("load {type_tree}, ptr {slot}"));
        generator.probe.code.emit_instruction(format!("store {type_tree} zeroinitializer, ptr {slot}"));
    }
    for (ty, path) in leaves {
        let leaf = generator.emit_value(format!("extractvalue {type_tree} {aggregate}{path}"));
        generator.probe.store_output(ty, &leaf);
    }
    Some(())
}

fn choose_member_type(generator: &mut ProbeGenerator, depth: u32) -> Option<TypeTree> {
    Some(match generator.rng.u8(..5) {
        0 if depth < 3 => TypeTree::Struct(
            (0..generator.rng.usize(..3)).map(|_| choose_member_type(generator, depth + 1)).collect::<Option<_>>()?,
        ),
        1 if depth < 3 => {
            TypeTree::Array(Box::new(choose_member_type(generator, depth + 1)?), generator.rng.usize(..6))
        }
        _ => {
            // llc miscompiles memory accesses of `bfloat` and of vectors whose lane count is not a power of two.
            let lane = Some(generator.choose_lane()).filter(|&lane| lane != BFLOAT)?;
            TypeTree::Leaf(generator.choose_scalar_or_vector(lane).filter(|ty| ty.get_lane_count().is_power_of_two())?)
        }
    })
}
