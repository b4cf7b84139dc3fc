; compare-with-llc: output
%all = type <{ i8, i128, i200, i16, i16, half, bfloat, float, float, double, fp128, x86_fp80, [4 x i8], [3 x i24], [2 x i1] }>

@all = constant %all <{
  i8 300, i128 -170141183460469231731687303715884105727, i200 u0xFEDCBA98765432100123456789ABCDEF01, i16 s0xF0, i16 u0xF0,
  half 1.5, bfloat 0xR3FC0, float 0x7FF4000000000000, float -1.25e+1, double 0x0, fp128 0xL00000000000000014000800000000000,
  x86_fp80 0xK4000C000000000000001, [4 x i8] c"\\\5c\0A\", [3 x i24] [i24 1, i24 -1, i24 0], [2 x i1] [i1 true, i1 false]
}>
@format = constant [6 x i8] c"%02x\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  br label %loop
loop:
  %at = phi i64 [ 0, %entry ], [ %next, %loop ]
  %address = getelementptr i8, ptr @all, i64 %at
  %byte = load i8, ptr %address
  %wide = zext i8 %byte to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %wide)
  %next = add i64 %at, 1
  %done = icmp eq i64 %next, ptrtoint (ptr getelementptr (%all, ptr null, i32 1) to i64)
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}
