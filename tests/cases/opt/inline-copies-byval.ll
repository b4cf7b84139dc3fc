; run: exit 0
; stdout: 6
; stdout: 5
define internal i64 @bump(ptr byval([4 x i64]) %copy) {
  %old = load i64, ptr %copy
  %new = add i64 %old, 1
  store i64 %new, ptr %copy
  ret i64 %new
}

define i32 @main() {
  %original = alloca [4 x i64]
  store i64 5, ptr %original
  %bumped = call i64 @bump(ptr byval([4 x i64]) %original)
  call void @show(i64 %bumped)
  %kept = load i64, ptr %original
  call void @show(i64 %kept)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
