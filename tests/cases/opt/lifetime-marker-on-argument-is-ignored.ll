; run: exit 1
; Older IR may call `llvm.lifetime.start` on an argument. Inlining must not apply it to the caller's alloca,
; which stack colouring would then treat as dead before the marker and merge with another slot.
define void @fill(ptr %buffer, i8 %byte) noinline {
  call void @llvm.memset.p0.i64(ptr %buffer, i8 %byte, i64 200, i1 true)
  ret void
}

define internal void @renew(ptr %buffer) {
  call void @llvm.lifetime.start.p0(i64 200, ptr %buffer)
  call void @fill(ptr %buffer, i8 3)
  ret void
}

define i32 @main() {
  %unmarked = alloca [200 x i8]
  %marked = alloca [200 x i8]
  call void @llvm.lifetime.start.p0(i64 200, ptr %marked)
  call void @fill(ptr %marked, i8 1)
  call void @fill(ptr %unmarked, i8 2)
  %byte = load volatile i8, ptr %marked
  call void @llvm.lifetime.end.p0(i64 200, ptr %marked)
  call void @renew(ptr %unmarked)
  %status = zext i8 %byte to i32
  ret i32 %status
}
