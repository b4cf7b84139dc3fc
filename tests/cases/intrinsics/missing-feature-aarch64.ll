; target: aarch64
; error: 4:3 needs the CPU feature `crc`
define void @f(i64 %n) {
  %r = call i32 @llvm.aarch64.crc32x(i32 1, i64 %n)
  ret void
}
