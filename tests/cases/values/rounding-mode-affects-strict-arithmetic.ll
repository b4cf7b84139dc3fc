; run: exit 21
define i32 @main() strictfp {
  call void @llvm.set.rounding(i32 2) strictfp
  %up = call float @llvm.experimental.constrained.fdiv(float 1.0, float 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %mode = call i32 @llvm.get.rounding() strictfp
  call void @llvm.set.rounding(i32 3) strictfp
  %down = call float @llvm.experimental.constrained.fdiv(float 1.0, float 3.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %up.bits = bitcast float %up to i32
  %down.bits = bitcast float %down to i32
  %gap = sub i32 %up.bits, %down.bits
  %scaled = mul i32 %mode, 10
  %status = add i32 %scaled, %gap
  ret i32 %status
}
