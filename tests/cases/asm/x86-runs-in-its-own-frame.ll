; target: x86_64
; run: exit 7
; The template sees its function's stack pointer, and its out-of-line code in a subsection returns to it.
define i32 @main() {
  %expected = call ptr @llvm.stacksave.p0()
  %actual = call ptr asm sideeffect "mov %rsp, $0", "=r"()
  %is_same = icmp eq ptr %expected, %actual
  %start = zext i1 %is_same to i32
  %status = call i32 asm sideeffect "jmp 1f\0A.subsection 1\0A1: add $$6, $0\0Ajmp 2f\0A.previous\0A2:", "=r,0,~{flags}"(i32 %start)
  ret i32 %status
}
