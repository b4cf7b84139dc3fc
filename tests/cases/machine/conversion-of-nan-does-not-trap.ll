; run: exit 7
; The result is poison, but unused.
@inputs = global [3 x double] [double 0x7FF8000000000000, double 1.0e300, double 7.5]

define i32 @convert(double %value) noinline {
  %narrow = fptosi double %value to i32
  %wide = fptoui double %value to i64
  %truncated = trunc i64 %wide to i32
  %both = and i32 %narrow, %truncated
  %is_small = fcmp olt double %value, 100.0
  %result = select i1 %is_small, i32 %both, i32 0
  ret i32 %result
}

define i32 @main() {
  %nan = load volatile double, ptr @inputs
  %large = load volatile double, ptr getelementptr (double, ptr @inputs, i64 1)
  %small = load volatile double, ptr getelementptr (double, ptr @inputs, i64 2)
  %first = call i32 @convert(double %nan)
  %second = call i32 @convert(double %large)
  %third = call i32 @convert(double %small)
  %partial = add i32 %first, %second
  %status = add i32 %partial, %third
  ret i32 %status
}
