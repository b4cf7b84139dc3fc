; target: aarch64
; error: 4:3 not supported with these operands
define void @f(i64 %n) {
  call void @llvm.aarch64.dmb(i64 %n)
  ret void
}
