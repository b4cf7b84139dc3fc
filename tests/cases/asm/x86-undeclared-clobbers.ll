; target: x86_64
; run: exit 42
@one = global i32 1

; The address of the operand must not be in a register that the template overwrites.
define i32 @through_memory() noinline {
  %result = alloca i32
  call void asm sideeffect "movl $$30, %eax\0Axorl %ecx, %ecx\0Amovl %eax, $0", "=*m"(ptr elementtype(i32) %result)
  %value = load i32, ptr %result
  ret i32 %value
}

; Live variables must not be in clobbered registers either. System call 39 is `getpid`.
define i32 @across(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f) noinline {
  %g = load volatile i32, ptr @one
  call void asm sideeffect "xorl %edx, %edx\0Axorl %r8d, %r8d", ""()
  %pid = call i64 asm sideeffect "syscall", "={rax},{rax}"(i64 39)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %ef = add i32 %e, %f
  %abcd = add i32 %ab, %cd
  %efg = add i32 %ef, %g
  %sum = add i32 %abcd, %efg
  ret i32 %sum
}

define i32 @main() {
  %thirty = call i32 @through_memory()
  %twelve = call i32 @across(i32 1, i32 2, i32 2, i32 2, i32 2, i32 2)
  %status = add i32 %thirty, %twelve
  ret i32 %status
}
