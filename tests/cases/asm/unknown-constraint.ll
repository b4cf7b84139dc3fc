; error: 3:3 the constraint `^Zq` is not supported
define void @f(i64 %n) {
  call void asm "nop", "^Zq"(i64 %n)
  ret void
}
