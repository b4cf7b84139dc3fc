; target: x86_64
; flags: -mcpu=native
; run: exit 164
define i8 @permute(i8 %value) noinline {
  %packed = call i8 @llvm.pext.i8(i8 %value, i8 u0x0E)
  %spread = call i8 @llvm.pdep.i8(i8 %packed, i8 u0xA4)
  ret i8 %spread
}

define i32 @main() {
  %bits = call i8 @permute(i8 u0x1E)
  %status = zext i8 %bits to i32
  ret i32 %status
}
