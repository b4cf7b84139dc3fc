; run: exit 42
; target: x86_64
module asm ".text; clobber: xor %ebx, %ebx; xor %ebp, %ebp; xor %r12d, %r12d; xor %r13d, %r13d"
module asm "xor %r14d, %r14d; xor %r15d, %r15d; ret; .data; callee: .quad clobber; .text"
@callee = external hidden global ptr
@input = global i32 21

define void @keep_frame(ptr %callee) noinline {
  tail call void %callee() "no_callee_saved_registers"
  ret void
}

define i32 @main() {
  %first = load volatile i32, ptr @input
  %callee = load ptr, ptr @callee
  call void %callee() "no_callee_saved_registers"
  %second = load volatile i32, ptr @input
  call void @keep_frame(ptr %callee)
  %status = add i32 %first, %second
  ret i32 %status
}
