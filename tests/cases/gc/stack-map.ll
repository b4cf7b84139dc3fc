; run: exit 0
; link: -no-pie
; compare-with-llc: symbols
define i32 @main(i32 %count) {
  %slot = alloca i64
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 9, i32 12, i32 %count, ptr %slot, i64 -5000000000)
  ret i32 0
}
