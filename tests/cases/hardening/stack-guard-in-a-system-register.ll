; The function changes the guard, at `tpidr_el0` plus 8, so its check fails.
; run: exit 134
; target: aarch64
define i32 @main() sspreq {
  %base = call ptr @llvm.thread.pointer()
  %guard = getelementptr i8, ptr %base, i64 8
  store volatile i64 1, ptr %guard
  ret i32 0
}

!llvm.module.flags = !{!0, !1, !2}
!0 = !{i32 1, !"stack-protector-guard", !"sysreg"}
!1 = !{i32 1, !"stack-protector-guard-reg", !"tpidr_el0"}
!2 = !{i32 1, !"stack-protector-guard-offset", i32 8}
