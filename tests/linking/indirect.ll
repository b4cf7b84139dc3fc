; An ifunc, an alias with an offset, a relative pointer and prefix data, whose values are multiplied.
@pair = internal constant [2 x i32] [i32 0, i32 3]
@second = hidden alias i32, getelementptr (i32, ptr @pair, i64 1)
@five = dso_local constant i32 5
@relative = private constant i32 trunc (i64 sub (i64 ptrtoint (ptr @five to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
@indirect_function = ifunc i32 (), ptr @resolve_function

define internal ptr @resolve_function() {
  ret ptr @two
}

define internal i32 @two() prefix i32 7 {
  ret i32 2
}

define i32 @compute_result() {
  %two = call i32 @indirect_function()
  %three = load volatile i32, ptr @second
  %target = call ptr @llvm.load.relative.i32(ptr @relative, i32 0)
  %five = load i32, ptr %target
  %seven = load i32, ptr getelementptr (i32, ptr @two, i64 -1)
  %1 = mul i32 %two, %three
  %2 = mul i32 %1, %five
  %3 = mul i32 %2, %seven
  ret i32 %3
}
