; The base of `gs` is zero in a process. The function changes the guard, so its check fails.
; run: exit 134
; target: x86_64
@per_cpu_guard = global i64 5

define i32 @main() sspreq {
  store volatile i64 1, ptr @per_cpu_guard
  ret i32 0
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 1, !"stack-protector-guard-reg", !"gs"}
!1 = !{i32 1, !"stack-protector-guard-symbol", !"per_cpu_guard"}
