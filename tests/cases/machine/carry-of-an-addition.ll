; run: exit 21
@maximum = global i64 -1

define i64 @add_carry(i64 %left, i64 %right, i64 %high) noinline {
  %low = add i64 %left, %right
  %has_carry = icmp ult i64 %low, %right
  %carry = zext i1 %has_carry to i64
  %result = add i64 %carry, %high
  ret i64 %result
}

define i32 @main() {
  %maximum = load volatile i64, ptr @maximum
  %with_carry = call i64 @add_carry(i64 %maximum, i64 1, i64 10)
  %without_carry = call i64 @add_carry(i64 %maximum, i64 0, i64 10)
  %total = add i64 %with_carry, %without_carry
  %status = trunc i64 %total to i32
  ret i32 %status
}
