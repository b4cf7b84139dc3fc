; run: exit 3
@flag = global i1 true

define i32 @main() {
  %long = alloca [100 x i32]
  %short = alloca [100 x i32]
  %later = alloca [100 x i32]
  call void @llvm.lifetime.start(ptr %long)
  store volatile i32 1, ptr %long
  %flag = load volatile i1, ptr @flag
  br i1 %flag, label %never.ended, label %ended
ended:
  call void @llvm.lifetime.end(ptr %long)
  ret i32 0
never.ended:
  call void @llvm.lifetime.start(ptr %short)
  store volatile i32 7, ptr %short
  call void @llvm.lifetime.end(ptr %short)
  call void @llvm.lifetime.start(ptr %later)
  store volatile i32 2, ptr %later
  %one = load volatile i32, ptr %long
  %two = load volatile i32, ptr %later
  %sum = add i32 %one, %two
  ret i32 %sum
}
