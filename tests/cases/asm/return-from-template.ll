; error: 3:3 cannot use `ret`
define void @f(i64 %n) {
  call void asm sideeffect "ret", ""()
  ret void
}
