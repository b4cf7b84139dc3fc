; compare-with-llc: symbols
@pair = dso_local global [2 x i32] [i32 1, i32 2]
@nearby = external hidden global i8
@outside = external global i8
@inside = global ptr getelementptr (i32, ptr @pair, i64 1)
@as_integer = global i64 add (i64 ptrtoint (ptr @outside to i64), i64 3)
@lanes = global <2 x ptr> <ptr @pair, ptr @outside>
@bits = global <10 x i3> <i3 1, i3 2, i3 3, i3 4, i3 5, i3 6, i3 7, i3 0, i3 1, i3 2>
@odd = global { i24, i65, double } { i24 -2, i65 -3, double 1.5 }
@within = global i64 sub (i64 ptrtoint (ptr getelementptr (i32, ptr @pair, i64 1) to i64), i64 ptrtoint (ptr @pair to i64))
@between = global i32 trunc (i64 sub (i64 ptrtoint (ptr @inside to i64), i64 ptrtoint (ptr @as_integer to i64)) to i32)
@relative = dso_local constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @pair to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @nearby to i64), i64 ptrtoint (ptr @relative to i64)) to i32)]
