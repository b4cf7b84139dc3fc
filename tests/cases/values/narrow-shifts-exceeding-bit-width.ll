; run: exit 0
; stdout: 0 0 -1 4
; These shifts exceed the bit width and are poison, but the code from llc shifts out every bit.
@format = constant [13 x i8] c"%d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define void @show(i8 %nine, i16 %sixteen) {
  %left = shl i8 1, %nine
  %right = lshr i16 -1, %sixteen
  %signed = ashr i8 -100, %nine
  %two = sub i8 %nine, 7
  %within = lshr i8 16, %two
  %extended = sext i8 %signed to i32
  call i32 (ptr, ...) @printf(ptr @format, i8 %left, i16 %right, i32 %extended, i8 %within)
  ret void
}

define i32 @main() {
  call void @show(i8 9, i16 16)
  ret i32 0
}
