; The write names TPIDR_EL0 by its encoding, and the read by its name.
; run: exit 9
; target: aarch64
define i32 @main() {
  %saved = call i64 @llvm.read_volatile_register.i64(metadata !0)
  call void @llvm.write_register.i64(metadata !1, i64 9)
  %written = call i64 @llvm.read_volatile_register.i64(metadata !0)
  call void @llvm.write_register.i64(metadata !0, i64 %saved)
  %status = trunc i64 %written to i32
  ret i32 %status
}

!0 = !{!"TPIDR_EL0"}
!1 = !{!"3:3:13:0:2"}
