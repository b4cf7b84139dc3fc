; run: exit 7
; ir: @add_digits excludes srem
; ir: @mix_signs contains urem
define i32 @add_digits(i32 %value, i32 %base) noinline {
  %digit = srem i32 %value, %base
  %rest = sdiv i32 %value, %base
  %sum = add i32 %digit, %rest
  ret i32 %sum
}

define i32 @mix_signs(i32 %value, i32 %base) noinline {
  %digit = urem i32 %value, %base
  %rest = sdiv i32 %value, %base
  %sum = add i32 %digit, %rest
  ret i32 %sum
}

define i32 @main() {
  %negative = call i32 @add_digits(i32 -47, i32 10)
  %positive = call i32 @mix_signs(i32 99, i32 10)
  %status = add i32 %negative, %positive
  ret i32 %status
}
