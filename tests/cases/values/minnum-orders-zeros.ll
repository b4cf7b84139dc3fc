; run: exit 0
; stdout: -0 -0 0 0 -0
@zeros = global <2 x double> <double 0.0, double -0.0>
@format = private constant [16 x i8] c"%g %g %g %g %g\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %zeros = load volatile <2 x double>, ptr @zeros
  %positive = extractelement <2 x double> %zeros, i32 0
  %negative = extractelement <2 x double> %zeros, i32 1
  %first = call double @llvm.minnum(double %positive, double %negative)
  %second = call nnan double @llvm.minnum(double %negative, double %positive)
  %third = call nnan double @llvm.maxnum(double %positive, double %negative)
  %fourth = call double @llvm.maxnum(double %negative, double %positive)
  %reduced = call double @llvm.vector.reduce.fmin(<2 x double> %zeros)
  call i32 (ptr, ...) @printf(ptr @format, double %first, double %second, double %third, double %fourth, double %reduced)
  ret i32 0
}
