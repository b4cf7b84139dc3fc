; run: exit 0
; stdout: 2
; stdout: 4
; link: strong-definitions.c
@setting = weak constant i64 3

define weak i64 @answer() {
  ret i64 1
}

define i32 @main() {
  %called = call i64 @answer()
  call void @show(i64 %called)
  %loaded = load i64, ptr @setting
  call void @show(i64 %loaded)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
