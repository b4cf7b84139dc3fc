; run: exit 0
; stdout: 1 0 112 4464
; stdout: 1 0 112 4464 1 0 112 4464
@four = constant [13 x i8] c"%d %d %d %d\0A\00"
@eight = constant [25 x i8] c"%d %d %d %d %d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define void @show(i32 %n) noinline {
  %is_large = icmp sgt i32 %n, 300
  %is_small = xor i1 %is_large, true
  %byte = trunc i32 %n to i8
  %half = trunc i32 %n to i16
  call i32 (ptr, ...) @printf(ptr @four, i1 %is_large, i1 %is_small, i8 %byte, i16 %half)
  call i32 (ptr, ...) @printf(ptr @eight, i1 %is_large, i1 %is_small, i8 %byte, i16 %half,
                              i1 %is_large, i1 %is_small, i8 %byte, i16 %half)
  ret void
}

define i32 @main() {
  call void @show(i32 70000)
  ret i32 0
}
