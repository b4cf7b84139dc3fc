; run: exit 5
; compare-with-llc: symbols
@callee = global ptr @get_five

define i32 @get_five() "patchable-function-prefix"="3" !kcfi_type !0 {
  ret i32 5
}

define i32 @main() "patchable-function-prefix"="3" {
  %callee = load volatile ptr, ptr @callee
  %status = tail call i32 %callee() [ "kcfi"(i32 -559038737) ]
  ret i32 %status
}

!llvm.module.flags = !{!1}
!0 = !{i32 -559038737}
!1 = !{i32 4, !"kcfi", i32 1}
