; target: aarch64
; run: exit 121
; The template sees its function's stack pointer, and can use a literal pool.
define i32 @main() {
  %expected = call ptr @llvm.stacksave.p0()
  %actual = call ptr asm sideeffect "mov $0, sp", "=r"()
  %is_same = icmp eq ptr %expected, %actual
  %start = zext i1 %is_same to i32
  %literal = call i32 asm sideeffect "ldr ${0:w}, =0x12345678", "=r"()
  %status = add i32 %start, %literal
  ret i32 %status
}
