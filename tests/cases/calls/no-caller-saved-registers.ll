; target: x86_64
; run: exit 11
define void @clobber_registers() noinline {
  call void asm sideeffect "xor %eax, %eax; xor %r11d, %r11d", "~{rax},~{r11},~{flags}"()
  ret void
}

define void @preserve_registers() "no_caller_saved_registers" {
  call void @clobber_registers()
  ret void
}

define i32 @main() noredzone {
  %registers = call { i32, i32 } asm sideeffect alignstack "call ${4:P}", "={ax},={r11},0,1,X,~{flags}"(i32 5, i32 6, ptr @preserve_registers)
  %eax = extractvalue { i32, i32 } %registers, 0
  %r11d = extractvalue { i32, i32 } %registers, 1
  %status = add i32 %eax, %r11d
  ret i32 %status
}
