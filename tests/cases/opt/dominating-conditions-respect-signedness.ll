; run: exit 0
; stdout: 1
; stdout: 0
define i64 @classify(i32 %left, i32 %right) noinline {
entry:
  %signed_less = icmp slt i32 %left, %right
  br i1 %signed_less, label %less, label %other
less:
  %unsigned_less = icmp ult i32 %left, %right
  %result = zext i1 %unsigned_less to i64
  ret i64 %result
other:
  ret i64 7
}

define i32 @main() {
  %both = call i64 @classify(i32 1, i32 2)
  call void @show(i64 %both)
  %only_signed = call i64 @classify(i32 -1, i32 2)
  call void @show(i64 %only_signed)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
