@error_code = internal global i64 0

; The general protection fault has an error code. The handler skips the faulting two-byte instruction.
define dso_local x86_intrcc void @handle_fault(ptr byval([5 x i64]) %frame, i64 %error_code) {
  %instruction = load volatile i64, ptr %frame
  %next = add i64 %instruction, 2
  store volatile i64 %next, ptr %frame
  call void @record_error_code(i64 %error_code)
  ret void
}

define dso_local x86_intrcc void @handle_breakpoint(ptr byval([5 x i64]) %frame) {
  %error_code = load volatile i64, ptr @error_code
  %next = add i64 %error_code, 1
  call void @record_error_code(i64 %next)
  ret void
}

define dso_local void @record_error_code(i64 %error_code) noinline {
  store volatile i64 %error_code, ptr @error_code
  call void asm sideeffect "xor %eax, %eax; xor %r11d, %r11d", "~{rax},~{r11},~{flags}"()
  ret void
}

define dso_local i1 @raise_interrupt() {
  %registers = call { i64, i64 } asm sideeffect "mov %eax, %ds; int3", "={rax},={r11},0,1,~{memory}"(i64 256, i64 7)
  %rax = extractvalue { i64, i64 } %registers, 0
  %r11 = extractvalue { i64, i64 } %registers, 1
  %error_code = load volatile i64, ptr @error_code
  %partial_sum = add i64 %rax, %r11
  %sum = add i64 %partial_sum, %error_code
  %is_expected = icmp eq i64 %sum, 520
  ret i1 %is_expected
}
