; Lane 1 is masked off, and lane 3 is past the length.
; run: exit 20
; stdout: 20 -1 3 -1
; stdout: 5 0 1 0
@values = global [8 x i32] [i32 1, i32 9, i32 0, i32 9, i32 5, i32 9, i32 0, i32 9]
@length = global i32 3
@mask = global <4 x i1> <i1 true, i1 false, i1 true, i1 true>
@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define void @print_lanes(<4 x i32> %vector) {
  %first = extractelement <4 x i32> %vector, i32 0
  %second = extractelement <4 x i32> %vector, i32 1
  %third = extractelement <4 x i32> %vector, i32 2
  %fourth = extractelement <4 x i32> %vector, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second, i32 %third, i32 %fourth)
  ret void
}

define i32 @main() {
  %length = load volatile i32, ptr @length
  %mask = load volatile <4 x i1>, ptr @mask
  %divisors = call <4 x i32> @llvm.experimental.vp.strided.load(ptr @values, i64 8, <4 x i1> %mask, i32 %length)
  %quotients = call <4 x i32> @llvm.vp.udiv(<4 x i32> <i32 20, i32 1, i32 15, i32 1>, <4 x i32> %divisors, <4 x i1> %mask, i32 %length)
  %merged = call <4 x i32> @llvm.vp.merge(<4 x i1> %mask, <4 x i32> %quotients, <4 x i32> splat (i32 -1), i32 %length)
  call void @print_lanes(<4 x i32> %merged)
  %reversed = call <4 x i32> @llvm.experimental.vp.reverse(<4 x i32> %divisors, <4 x i1> %mask, i32 %length)
  %output = alloca <4 x i32>
  store <4 x i32> zeroinitializer, ptr %output
  call void @llvm.vp.store(<4 x i32> %reversed, ptr %output, <4 x i1> %mask, i32 %length)
  %stored = load <4 x i32>, ptr %output
  call void @print_lanes(<4 x i32> %stored)
  %maximum = call i32 @llvm.vp.reduce.umax(i32 7, <4 x i32> %merged, <4 x i1> %mask, i32 %length)
  ret i32 %maximum
}
