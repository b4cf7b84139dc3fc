; target: x86_64
; compare-with-llc: output
; `fptoui` of a negative value is poison, but the code from llc wraps the result.
@format = constant [9 x i8] c"%lx %lx\0A\00"

declare i32 @printf(ptr, ...)

define void @show(double %x) noinline {
  %single = fptrunc double %x to float
  %from_double = fptoui double %x to i64
  %from_single = fptoui float %single to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %from_double, i64 %from_single)
  ret void
}

define i32 @main() {
  call void @show(double -3.5)
  call void @show(double 3.5)
  call void @show(double 0x43DFFFFFFFFFFFFF)
  call void @show(double 0x43E0000000000000)
  call void @show(double 1.8e19)
  ret i32 0
}
