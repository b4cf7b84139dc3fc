; target: aarch64
; run: exit 42
@cell = global i16 40

define i32 @main() {
  br label %retry
retry:
  %old = call i64 @llvm.aarch64.ldaxr.p0(ptr elementtype(i16) @cell)
  %new = add i64 %old, 2
  %failed = call i32 @llvm.aarch64.stlxr.p0(i64 %new, ptr elementtype(i16) @cell)
  %again = icmp ne i32 %failed, 0
  br i1 %again, label %retry, label %done
done:
  %value = load i16, ptr @cell
  %status = zext i16 %value to i32
  ret i32 %status
}
