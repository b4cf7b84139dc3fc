; target: x86_64
; run: exit 9
@buffer = global [5 x ptr] zeroinitializer

define void @jump_back() noinline {
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define i32 @main() "frame-pointer"="all" {
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i64 2)
  %result = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is_first = icmp eq i32 %result, 0
  br i1 %is_first, label %first, label %second
first:
  call void @jump_back()
  ret i32 1
second:
  ret i32 9
}

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"cf-protection-return", i32 1}
