; error: 3:3 escape a dollar sign as `$$`
define void @f(i64 %n) {
  call void asm "nop $x", ""()
  ret void
}
