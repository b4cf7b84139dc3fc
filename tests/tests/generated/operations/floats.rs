//! Probes for floating-point operations.

use super::{BOOL, I32, I64, ProbeGenerator};
use crate::types::{BFLOAT, DOUBLE, FLOAT, HALF, Lane, Ty};

pub fn generate_instruction(generator: &mut ProbeGenerator) -> Option<()> {
    let lane = generator.choose_float_lane();
    let ty = generator.choose_scalar_or_vector(lane)?;
    let [lhs, rhs] = [(); 2].map(|()| generator.generate_operand(ty));
    let result = match generator.choose_token("fadd fsub fmul fdiv frem fneg fcmp fcmp fcmp fcmp") {
        "fcmp" => {
            let predicate =
                generator.choose_token("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true");
            let condition = generator.emit_binary(&format!("fcmp {predicate}"), ty, &lhs, &rhs);
            return generator.store_condition(ty, &condition);
        }
        "fneg" => generator.emit_value(format!("fneg {ty} {lhs}")),
        operation => generator.emit_binary(operation, ty, &lhs, &rhs),
    };
    generator.store_result(ty, &result)
}

pub fn generate_intrinsic(generator: &mut ProbeGenerator) -> Option<()> {
    let lane = generator.choose_float_lane();
    let ty = generator.choose_scalar_or_vector(lane)?;
    let [first, second, third] = [(); 3].map(|()| generator.generate_operand(ty));
    let operands = [(ty, &*first), (ty, &*second), (ty, &*third)];
    let name = generator.choose_token(
        "fabs sqrt canonicalize floor ceil trunc rint nearbyint round roundeven sin cos tan asin acos atan sinh cosh \
         tanh exp exp2 exp10 log log2 log10 copysign pow atan2 minnum maxnum minimum maximum minimumnum maximumnum fma \
         powi ldexp frexp modf sincos is.fpclass is.fpclass lround llround lrint llrint",
    );
    let result = match name {
        "copysign" | "pow" | "atan2" | "minimum" | "maximum" | "minimumnum" | "maximumnum" => {
            generator.emit_intrinsic(ty, name, &operands[..2])
        }
        "minnum" | "maxnum" => {
            let result = generator.emit_intrinsic(ty, name, &operands[..2]);
            canonicalise_zero(generator, ty, &result)
        }
        // llc's `fma` has double rounding for these types.
        "fma" if matches!(lane, HALF | BFLOAT) => return None,
        "fma" => generator.emit_intrinsic(ty, name, &operands),
        "powi" | "ldexp" => {
            let exponent_type = if name == "powi" { I32.to_scalar() } else { ty.with_lane(I32) };
            let exponent = generator.probe.load_input(exponent_type);
            generator.emit_intrinsic(ty, name, &[operands[0], (exponent_type, &exponent)])
        }
        // llc miscompiles the exponent result for vectors.
        "frexp" if ty.lane_count.is_some() => return None,
        "frexp" => {
            let finite = limit_magnitude(generator, ty, &first, u32::MAX);
            let [fraction, exponent] = generator.emit_pair_intrinsic([ty, ty.with_lane(I32)], name, &[(ty, &finite)]);
            generator.probe.store_output(ty.with_lane(I32), &exponent);
            fraction
        }
        "modf" | "sincos" => {
            let [first, second] = generator.emit_pair_intrinsic([ty; 2], name, &operands[..1]);
            generator.probe.store_output(ty, &second);
            first
        }
        "is.fpclass" => {
            let class_mask = generator.rng.u32(..1024).to_string();
            generator.append_to_name(&class_mask);
            let condition =
                generator.emit_intrinsic(ty.with_lane(BOOL), name, &[operands[0], (I32.to_scalar(), &class_mask)]);
            return generator.store_condition(ty, &condition);
        }
        "lround" | "llround" | "lrint" | "llrint" => {
            // llc supports these intrinsics for only a few vector types.
            let bounded_value = limit_magnitude(generator, ty, &first, 62);
            let result = generator.emit_intrinsic(ty.with_lane(I64), name, &[(ty, &bounded_value)]);
            return generator.store_result(ty.with_lane(I64), &result).filter(|()| ty.lane_count.is_none());
        }
        _ => generator.emit_intrinsic(ty, name, &operands[..1]),
    };
    generator.store_result(ty, &result)
}

/// Generates a constrained intrinsic under a dynamic rounding mode, and also stores the raised exception flags.
pub fn generate_constrained_intrinsic(generator: &mut ProbeGenerator) -> Option<()> {
    let lane = generator.choose_item(&[FLOAT, DOUBLE]);
    let ty = if generator.rng.bool() { lane.to_scalar() } else { lane.to_vector(generator.choose_item(&[2, 3, 4])) };
    let [first, second, third] = [(); 3].map(|()| format!("{ty} {}", generator.generate_operand(ty)));
    let int_type = ty.with_lane(generator.choose_item(&[I32, I64]));
    let format_with_rounding_mode = |operands: &[&str]| format!("{}, metadata !\"round.dynamic\"", operands.join(", "));
    generator.append_to_name(ty);
    let name = generator
        .choose_token("fadd fsub fmul fdiv fma sqrt rint nearbyint floor trunc sitofp uitofp fptrunc fcmp fcmps");
    let (result, operands) = match name {
        "fma" => (ty, format_with_rounding_mode(&[&first, &second, &third])),
        "sqrt" | "rint" | "nearbyint" => (ty, format_with_rounding_mode(&[&first])),
        "floor" | "trunc" => (ty, first),
        // When rounding towards negative infinity, llc converts a zero lane to -0.0.
        "uitofp" if ty != lane.to_scalar() => return None,
        "sitofp" | "uitofp" => (
            generator.accept_type(int_type).and(Some(ty))?,
            format_with_rounding_mode(&[&format!("{int_type} {}", generator.probe.load_input(int_type))]),
        ),
        "fptrunc" if lane == FLOAT => return None,
        "fptrunc" => (ty.with_lane(FLOAT), format_with_rounding_mode(&[&first])),
        "fcmp" | "fcmps" => (
            ty.with_lane(BOOL),
            format!("{first}, {second}, metadata !\"{}\"", generator.choose_token("oeq olt uge une")),
        ),
        _ => (ty, format_with_rounding_mode(&[&first, &second])),
    };
    let rounding_mode = generator.choose_token("0 1 2 3");
    generator.probe.is_strictfp = true;
    generator.probe.code.emit_instruction(format!("call void @llvm.set.rounding(i32 {rounding_mode})"));
    generator.emit_value("call i32 @feclearexcept(i32 -1) strictfp".into());
    let call = format!("@llvm.experimental.constrained.{name}({operands}, metadata !\"fpexcept.strict\") strictfp");
    let value = generator.emit_value(format!("call {result} {call}"));
    let exception_flags = generator.emit_value("call i32 @fetestexcept(i32 -1) strictfp".into());
    generator.probe.code.emit_instruction("call void @llvm.set.rounding(i32 1)");
    generator.probe.store_output(I32.to_scalar(), &exception_flags);
    generator.store_result(result, &value)
}

/// Converts -0.0 in `value` to +0.0, because `minnum` and `maxnum` may return either zero.
pub fn canonicalise_zero(generator: &mut ProbeGenerator, ty: Ty, value: &str) -> String {
    generator.emit_binary("fadd", ty, value, "zeroinitializer")
}

/// Replaces with zero each lane of `value` whose magnitude is not less than `2 ^ power`.
pub fn limit_magnitude(generator: &mut ProbeGenerator, ty: Ty, value: &str, power: u32) -> String {
    let Lane::Float(format) = ty.lane else { unreachable!("expected a floating-point type, found {ty}") };
    let int_type = ty.as_int();
    let limit =
        generator.probe.code.emit_casts(&int_type.format_splat(format.encode_power_of_two(power)), &[int_type, ty]);
    let magnitude = generator.emit_intrinsic(ty, "fabs", &[(ty, value)]);
    let is_in_range = generator.emit_binary("fcmp olt", ty, &magnitude, &limit);
    generator.probe.emit_select(ty, &is_in_range, value, "zeroinitializer")
}
