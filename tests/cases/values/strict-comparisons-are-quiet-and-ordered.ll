; A quiet NaN raises no exception, and the branch does not repeat the comparison with a signalling NaN.
; run: exit 0
@quiet = global double 0x7FF8000000000000
@signaling = global double 0x7FF4000000000000
declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)

define i32 @main() strictfp {
  %signaling = load volatile double, ptr @signaling
  %is.equal = call i1 @llvm.experimental.constrained.fcmp(double %signaling, double 1.0, metadata !"oeq", metadata !"fpexcept.strict") strictfp
  call i32 @feclearexcept(i32 -1) strictfp
  br i1 %is.equal, label %failed, label %unequal
unequal:
  %quiet = load volatile double, ptr @quiet
  %quad = call fp128 @llvm.experimental.constrained.fpext(double %quiet, metadata !"fpexcept.strict") strictfp
  call i1 @llvm.experimental.constrained.fcmp(fp128 %quad, fp128 %quad, metadata !"olt", metadata !"fpexcept.strict") strictfp
  call double @llvm.experimental.constrained.minnum(double %quiet, double 1.0, metadata !"fpexcept.strict") strictfp
  call double @llvm.experimental.constrained.maxnum(double 1.0, double %quiet, metadata !"fpexcept.strict") strictfp
  %flags = call i32 @fetestexcept(i32 -1) strictfp
  ret i32 %flags
failed:
  ret i32 100
}
