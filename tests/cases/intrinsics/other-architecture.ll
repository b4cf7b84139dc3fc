; target: aarch64
; error: 4:3 `llvm.x86.sse2.pause` is not supported
define void @f(i64 %n) {
  call void @llvm.x86.sse2.pause()
  ret void
}
