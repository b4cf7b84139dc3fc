; error: 3:3 with the modifier `y`
define void @f(i64 %n) {
  call void asm "nop ${0:y}", "r"(i64 %n)
  ret void
}
