; compare-with-llc: symbols
@relative = dso_local constant i32 trunc (i64 sub (i64 ptrtoint (ptr dso_local_equivalent @function to i64), i64 ptrtoint (ptr @relative to i64)) to i32)

declare void @function()
