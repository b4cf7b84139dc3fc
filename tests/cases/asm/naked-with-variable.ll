; error: 3:3 only inline assembly with constant inputs
define void @f(i64 %n) naked {
  call void asm "nop", "r"(i64 1)
  ret void
}
