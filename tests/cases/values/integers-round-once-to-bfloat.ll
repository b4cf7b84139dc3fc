; run: exit 0
; stdout: 4b81 dd81 7f01
; Each input is just above a rounding midpoint, so double rounding through `float` or `double` would be wrong.
@small = global i32 u0x1010001
@large = global i64 -1157425104234217473
@wide = global i128 u0x80800000000000000000000000000001
@format = constant [13 x i8] c"%hx %hx %hx\0A\00"

define i32 @bits(bfloat %value) {
  %short = bitcast bfloat %value to i16
  %bits = zext i16 %short to i32
  ret i32 %bits
}

define i32 @main() {
  %small = load volatile i32, ptr @small
  %large = load volatile i64, ptr @large
  %wide = load volatile i128, ptr @wide
  %a = sitofp i32 %small to bfloat
  %b = sitofp i64 %large to bfloat
  %c = uitofp i128 %wide to bfloat
  %a.bits = call i32 @bits(bfloat %a)
  %b.bits = call i32 @bits(bfloat %b)
  %c.bits = call i32 @bits(bfloat %c)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a.bits, i32 %b.bits, i32 %c.bits)
  ret i32 0
}

declare i32 @printf(ptr, ...)
