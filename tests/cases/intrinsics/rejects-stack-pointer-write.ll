; target: x86_64
; error: 4:3 changing the register `rsp` is not supported
define void @switch_stack(i64 %stack) {
  call void @llvm.write_register.i64(metadata !0, i64 %stack)
  ret void
}

declare void @llvm.write_register.i64(metadata, i64)

!0 = !{!"rsp\00"}
