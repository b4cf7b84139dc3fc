; target: aarch64
; run: exit 133
@callee = global ptr @do_nothing

define void @do_nothing() !kcfi_type !{i32 1} {
  ret void
}

define i32 @main() {
  %callee = load volatile ptr, ptr @callee
  call void %callee() [ "kcfi"(i32 65537) ]
  ret i32 0
}

!llvm.module.flags = !{!0}
!0 = !{i32 4, !"kcfi", i32 1}
