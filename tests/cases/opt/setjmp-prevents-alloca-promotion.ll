; run: exit 0
; stdout: 2
; The declaration lacks `returns_twice`, as it does in many front ends.
declare i32 @_setjmp(ptr)
declare void @longjmp(ptr, i32)

define i32 @main() {
entry:
  %state = alloca [64 x i64], align 16
  %stage = alloca i64
  store i64 1, ptr %stage
  %returned = call i32 @_setjmp(ptr %state)
  %is_first = icmp eq i32 %returned, 0
  br i1 %is_first, label %leap, label %land
leap:
  store i64 2, ptr %stage
  call void @longjmp(ptr %state, i32 1)
  unreachable
land:
  %seen = load i64, ptr %stage
  call void @show(i64 %seen)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
