; target: x86_64
; error: 4:3 register allocation failed
define void @f(i64 %n) {
  call void asm "nop", "Q,Q,~{ax},~{bx},~{cx}"(i64 %n, i64 1)
  ret void
}
