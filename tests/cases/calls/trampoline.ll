; run: exit 42
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)

define i32 @nested(ptr nest %chain, i32 %argument) {
  %captured = load i32, ptr %chain
  %sum = add i32 %captured, %argument
  ret i32 %sum
}

define i32 @main() {
  %captured = alloca i32
  store i32 40, ptr %captured
  %page = call ptr @mmap(ptr null, i64 4096, i32 7, i32 34, i32 -1, i64 0)
  call void @llvm.init.trampoline(ptr %page, ptr @nested, ptr %captured)
  %function = call ptr @llvm.adjust.trampoline(ptr %page)
  %status = call i32 %function(i32 2)
  ret i32 %status
}
