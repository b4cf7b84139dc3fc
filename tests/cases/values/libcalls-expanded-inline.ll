; run: exit 0
; stdout: 1 0 1 1.5 33
; link: -lm
@format = private constant [16 x i8] c"%d %d %d %g %d\0A\00"
@earlier = global [4 x i8] c"abz\FF"
@later = global [4 x i8] c"aca\00"
@reals = global [2 x double] [double 2.25, double -1.0]
declare i32 @printf(ptr, ...)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @bcmp(ptr, ptr, i64)
declare double @sqrt(double)
declare ptr @__errno_location()

define i32 @main() {
  %order = call i32 @memcmp(ptr @earlier, ptr @later, i64 4)
  %is.less = lshr i32 %order, 31
  %same = call i32 @bcmp(ptr @earlier, ptr @later, i64 1)
  %difference = call i32 @bcmp(ptr @earlier, ptr @later, i64 2)
  %differs = call i32 @llvm.umin(i32 %difference, i32 1)
  %square = load volatile double, ptr @reals
  %negative = load volatile double, ptr getelementptr (double, ptr @reals, i32 1)
  %root = call double @sqrt(double %square)
  call double @sqrt(double %negative)
  %place = call ptr @__errno_location()
  %errno = load i32, ptr %place
  call i32 (ptr, ...) @printf(ptr @format, i32 %is.less, i32 %same, i32 %differs, double %root, i32 %errno)
  ret i32 0
}
