; target: x86_64
; run: exit 0
; The IR that clang emits for an operand that is a register variable bound to the stack pointer.
define i32 @main() {
  %before = call i64 @llvm.read_register.i64(metadata !0)
  %after = call i64 asm sideeffect "nop", "={rsp},0"(i64 %before)
  call void @llvm.write_register.i64(metadata !0, i64 %after)
  ret i32 0
}

declare i64 @llvm.read_register.i64(metadata)
declare void @llvm.write_register.i64(metadata, i64)

!0 = !{!"rsp"}
