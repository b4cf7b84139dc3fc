; target: aarch64
; run: exit 42
; compare-with-llc: symbols
define i32 @add_two(i32 %n) naked noinline {
  call void asm sideeffect "add w0, w0, $0\0Aret", "i"(i32 2)
  unreachable
}

define i32 @main() {
  %status = call i32 @add_two(i32 40)
  ret i32 %status
}
