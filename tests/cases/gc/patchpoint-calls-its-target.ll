; run: exit 12
; link: -no-pie
define i64 @multiply(i64 %first, i64 %second) {
  %product = mul i64 %first, %second
  ret i64 %product
}

define i32 @main() {
  call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void(i64 1, i32 16, ptr null, i32 0, i64 5)
  %product = call i64 (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.i64(i64 2, i32 20, ptr @multiply, i32 2, i64 3, i64 4)
  %status = trunc i64 %product to i32
  ret i32 %status
}
