; target: x86_64
; flags: -mcpu=nehalem
; run: exit 3
define i32 @main() {
  %sum = call i32 @llvm.x86.sse42.crc32.32.8(i32 0, i8 1)
  %status = and i32 %sum, 255
  ret i32 %status
}
