//! Probes for ordinary, masked and atomic memory accesses.

use super::{BOOL, I32, ProbeGenerator};
use crate::types::{BFLOAT, DOUBLE, FLOAT, HALF, Lane};

pub fn generate_access(generator: &mut ProbeGenerator) -> Option<()> {
    let scratch_address = generator.probe.emit_scratch_address();
    match generator.rng.u8(..3) {
        0 => generate_load_store(generator, &scratch_address),
        1 => generate_masked_access(generator, &scratch_address),
        _ => generate_atomic_access(generator, &scratch_address),
    }
}

/// Tests only types whose width is a multiple of 8 bits, because padding bits in memory are unspecified.
fn generate_load_store(generator: &mut ProbeGenerator, scratch_address: &str) -> Option<()> {
    let lane = generator.choose_lane();
    let ty = generator.choose_scalar_or_vector(lane).filter(|ty| ty.get_bit_width() % 8 == 0)?;
    let (value, qualifier) = (generator.generate_operand(ty), generator.choose_item(&["", "volatile"]));
    generator.append_to_name("store and load");
    generator.probe.code.emit_instruction(format!("store {qualifier} {ty} {value}, ptr {scratch_address}, align 1"));
    let loaded = generator.emit_value(format!("load volatile {ty}, ptr {scratch_address}, align 1"));
    generator.store_result(ty, &loaded)
}

fn generate_masked_access(generator: &mut ProbeGenerator, scratch_address: &str) -> Option<()> {
    // llc modifies `bfloat` NaNs when it copies them.
    let lane = Some(generator.choose_lane()).filter(|&lane| lane != BFLOAT)?;
    let ty = generator.choose_vector_type(lane).filter(|ty| ty.get_storage_type() == ty.as_int())?;
    let (value, mask_type) = (format!("{ty} {}", generator.generate_operand(ty)), ty.with_lane(BOOL));
    let mask = format!("{mask_type} {}", generator.generate_operand(mask_type));
    let name = generator.choose_token("load store expandload compressstore gather scatter");
    let mut address = format!("ptr align 1 {scratch_address}");
    if matches!(name, "gather" | "scatter") {
        let (index_type, raw_indices) = (ty.with_lane(I32), generator.generate_operand(ty.with_lane(I32)));
        let bounded_indices = generator.emit_binary("and", index_type, &raw_indices, &index_type.format_splat(7));
        let pointers = generator
            .emit_value(format!("getelementptr {lane}, ptr {scratch_address}, {index_type} {bounded_indices}"));
        address = format!("<{} x ptr> align 1 {pointers}", ty.get_lane_count());
    }
    if matches!(name, "store" | "compressstore" | "scatter") {
        generator.probe.code.emit_instruction(format!("call void @llvm.masked.{name}({value}, {address}, {mask})"));
        return Some(());
    }
    let loaded = generator.emit_value(format!("call {ty} @llvm.masked.{name}({address}, {mask}, {value})"));
    generator.store_result(ty, &loaded)
}

fn generate_atomic_access(generator: &mut ProbeGenerator, scratch_address: &str) -> Option<()> {
    let lane =
        generator.choose_item(&[[8, 16, 32, 64, 128].map(Lane::Int).as_slice(), &[HALF, FLOAT, DOUBLE]].concat());
    let ty = generator.accept_type(lane.to_scalar())?;
    let [initial_value, value, expected] = [(); 3].map(|()| generator.generate_operand(ty));
    generator
        .probe
        .code
        .emit_instruction(format!("store atomic {ty} {initial_value}, ptr {scratch_address} release, align 16"));
    let operation = generator.choose_token(match ty.is_float() {
        true => "xchg fadd fsub fmaximum fminimum",
        false => {
            "cmpxchg cmpxchg xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat"
        }
    });
    let old_value = if operation == "cmpxchg" {
        let pair = generator
            .emit_value(format!("cmpxchg ptr {scratch_address}, {ty} {value}, {ty} {expected} seq_cst acquire"));
        let succeeded = generator.emit_value(format!("extractvalue {{{ty}, i1}} {pair}, 1"));
        generator.probe.store_output(BOOL.to_scalar(), &succeeded);
        generator.emit_value(format!("extractvalue {{{ty}, i1}} {pair}, 0"))
    } else {
        let ordering = generator.choose_token("monotonic acq_rel seq_cst");
        generator.emit_value(format!("atomicrmw {operation} ptr {scratch_address}, {ty} {value} {ordering}"))
    };
    let new_value = generator.emit_value(format!("load atomic {ty}, ptr {scratch_address} acquire, align 16"));
    // Clears the memory, because NaN payloads may differ.
    generator.probe.code.emit_instruction(format!("store {ty} zeroinitializer, ptr {scratch_address}"));
    generator.probe.store_output(ty, &old_value);
    generator.store_result(ty, &new_value)
}
