; compare-with-llc: output
; run: exit 42
define void @checked() "patchable-function-prefix"="4" prefix i32 3 !func_sanitize !0 {
  ret void
}

define i32 @main() {
  %signature = load i32, ptr getelementptr (i8, ptr @checked, i64 -8), align 1
  %hash = load i32, ptr getelementptr (i8, ptr @checked, i64 -4), align 1
  %status = sub i32 %signature, %hash
  ret i32 %status
}

!0 = !{i32 100, i32 58}
