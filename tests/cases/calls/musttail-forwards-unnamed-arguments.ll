; run: exit 0
; stdout: 7 1.5
@format = private constant [7 x i8] c"%d %g\0A\00"
declare i32 @printf(ptr, ...)

define i32 @forward(ptr %format, ...) noinline {
  %result = musttail call i32 (ptr, ...) @printf(ptr %format, ...)
  ret i32 %result
}

define i32 @main() {
  call i32 (ptr, ...) @forward(ptr @format, i32 7, double 1.5)
  ret i32 0
}
