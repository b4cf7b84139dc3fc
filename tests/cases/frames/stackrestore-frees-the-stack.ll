; run: exit 0
@size = global i64 100000

define i32 @main() "probe-stack"="inline-asm" {
entry:
  br label %loop
loop:
  %i = phi i32 [ 10000, %entry ], [ %next, %loop ]
  %saved = call ptr @llvm.stacksave()
  %size = load volatile i64, ptr @size
  %buffer = alloca i8, i64 %size
  store volatile i32 %i, ptr %buffer
  %again = load volatile i32, ptr %buffer
  call void @llvm.stackrestore(ptr %saved)
  %next = sub i32 %again, 1
  %done = icmp eq i32 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 %next
}
