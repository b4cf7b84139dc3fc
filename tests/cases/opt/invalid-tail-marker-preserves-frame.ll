; run: exit 42
; Some front ends mark every call `tail`. With llc this is safe here, because the store prevents a tail call.
define i32 @read(ptr %place) noinline {
  %own = alloca [16 x i32]
  call void @llvm.memset.p0.i64(ptr %own, i8 0, i64 64, i1 true)
  %value = load i32, ptr %place
  ret i32 %value
}

define i32 @main() {
entry:
  %result = alloca i32
  %local = alloca i32
  store i32 42, ptr %local
  %value = tail call i32 @read(ptr %local)
  store i32 %value, ptr %result
  br label %exit
exit:
  %status = load i32, ptr %result
  ret i32 %status
}
