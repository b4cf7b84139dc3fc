; run: exit 9
@buffer = global [5 x ptr] zeroinitializer
@input = global i32 8

define void @jump() noinline {
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define i32 @main() {
  %input = load volatile i32, ptr @input
  %frame = call ptr @llvm.frameaddress(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i32 2)
  %returned = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is.first = icmp eq i32 %returned, 0
  br i1 %is.first, label %first, label %second
first:
  call void @jump()
  unreachable
second:
  %status = add i32 %input, %returned
  ret i32 %status
}
