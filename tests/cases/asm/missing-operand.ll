; error: 3:3 has no operand 1
define void @f(i64 %n) {
  call void asm "nop $1", "r"(i64 %n)
  ret void
}
