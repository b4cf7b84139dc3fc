; run: exit 0
; stdout: 2.500000
@format = constant [4 x i8] c"%f\0A\00"

declare i32 @printf(ptr, double)
declare i32 @abs(i32)

define i32 @main() {
  %zero = call i32 @abs(i32 0)
  call i32 @printf(ptr @format, double 2.5)
  ret i32 0
}
