; run: exit 0
; stdout: 1
; stdout: 0
define internal i64 @is_even(i64 %n) alwaysinline {
entry:
  %is_zero = icmp eq i64 %n, 0
  br i1 %is_zero, label %yes, label %ask
yes:
  ret i64 1
ask:
  %less = sub i64 %n, 1
  %answer = call i64 @is_odd(i64 %less)
  ret i64 %answer
}

define internal i64 @is_odd(i64 %n) alwaysinline {
  %even = call i64 @is_even(i64 %n)
  %odd = xor i64 %even, 1
  ret i64 %odd
}

define i32 @main() {
  %ten = call i64 @is_even(i64 10)
  call void @show(i64 %ten)
  %seven = call i64 @is_even(i64 7)
  call void @show(i64 %seven)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
