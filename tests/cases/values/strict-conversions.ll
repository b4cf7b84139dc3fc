; Results and exception flags of constrained conversions in each rounding mode.
; run: exit 0
; link: strict-conversions.c
define void @double_to_half(ptr %input, ptr %output) strictfp {
  %value = load double, ptr %input
  %result = call half @llvm.experimental.constrained.fptrunc(double %value, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store half %result, ptr %output
  ret void
}

define void @float_to_half(ptr %input, ptr %output) strictfp {
  %value = load float, ptr %input
  %result = call half @llvm.experimental.constrained.fptrunc(float %value, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store half %result, ptr %output
  ret void
}

define void @quad_to_half(ptr %input, ptr %output) strictfp {
  %value = load fp128, ptr %input
  %result = call half @llvm.experimental.constrained.fptrunc(fp128 %value, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store half %result, ptr %output
  ret void
}

define void @half_to_float(ptr %input, ptr %output) strictfp {
  %value = load half, ptr %input
  %result = call float @llvm.experimental.constrained.fpext(half %value, metadata !"fpexcept.strict") strictfp
  store float %result, ptr %output
  ret void
}

define void @long_to_half(ptr %input, ptr %output) strictfp {
  %value = load i64, ptr %input
  %result = call half @llvm.experimental.constrained.sitofp(i64 %value, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store half %result, ptr %output
  ret void
}

define void @wide_to_float(ptr %input, ptr %output) strictfp {
  %value = load i256, ptr %input
  %result = call float @llvm.experimental.constrained.sitofp(i256 %value, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store float %result, ptr %output
  ret void
}

define void @double_to_unsigned(ptr %input, ptr %output) strictfp {
  %value = load double, ptr %input
  %result = call i64 @llvm.experimental.constrained.fptoui(double %value, metadata !"fpexcept.strict") strictfp
  store i64 %result, ptr %output
  ret void
}

define void @double_to_byte(ptr %input, ptr %output) strictfp {
  %value = load double, ptr %input
  %result = call i8 @llvm.experimental.constrained.fptosi(double %value, metadata !"fpexcept.strict") strictfp
  store i8 %result, ptr %output
  ret void
}

define void @float_to_bfloat(ptr %input, ptr %output) strictfp {
  %value = load float, ptr %input
  %result = call bfloat @llvm.experimental.constrained.fptrunc(float %value, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store bfloat %result, ptr %output
  ret void
}

define void @long_to_bfloat(ptr %input, ptr %output) strictfp {
  %value = load i64, ptr %input
  %result = call bfloat @llvm.experimental.constrained.sitofp(i64 %value, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  store bfloat %result, ptr %output
  ret void
}
