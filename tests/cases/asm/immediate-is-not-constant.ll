; error: 3:3 does not meet the constraint `i`
define void @f(i64 %n) {
  call void asm "nop", "i"(i64 %n)
  ret void
}
