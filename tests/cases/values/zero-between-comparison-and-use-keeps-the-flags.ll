; run: exit 12
; Cranelift materialises a zero with `xor`, which overwrites the flags.
@input = global i64 -1

define i64 @select_zero(i64 %left, i64 %right, i64 %value) noinline {
  %is_less = icmp ult i64 %left, %right
  %first = select i1 %is_less, i64 %value, i64 0
  %second = select i1 %is_less, i64 0, i64 %right
  %sum = add i64 %first, %second
  ret i64 %sum
}

define i32 @main() {
  %maximum = load volatile i64, ptr @input
  %first = call i64 @select_zero(i64 1, i64 %maximum, i64 4)
  %second = call i64 @select_zero(i64 %maximum, i64 7, i64 100)
  %wide = zext i64 %maximum to i128
  %incremented = add i128 %wide, 1
  %shifted = lshr i128 %incremented, 64
  %carry = trunc i128 %shifted to i64
  %partial = add i64 %first, %second
  %total = add i64 %partial, %carry
  %status = trunc i64 %total to i32
  ret i32 %status
}
