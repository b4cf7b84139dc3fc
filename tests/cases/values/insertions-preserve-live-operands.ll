; compare-with-llc: output
; A chain of insertions may update its value in place only if the previous value has no later use.
@format = constant [10 x i8] c"%d %d %d\0A\00"

define void @vectors(i32 %x) noinline {
  %a = insertelement <12 x i32> zeroinitializer, i32 %x, i32 0
  %b = insertelement <12 x i32> %a, i32 %x, i32 5
  %c = insertelement <12 x i32> %b, i32 %x, i32 9
  %d = insertelement <12 x i32> %b, i32 100, i32 0
  %sum.b = call i32 @llvm.vector.reduce.add.v12i32(<12 x i32> %b)
  %sum.c = call i32 @llvm.vector.reduce.add.v12i32(<12 x i32> %c)
  %sum.d = call i32 @llvm.vector.reduce.add.v12i32(<12 x i32> %d)
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum.b, i32 %sum.c, i32 %sum.d)
  ret void
}

define void @arrays(i32 %x) noinline {
entry:
  %memory = alloca [40 x i32]
  %a = insertvalue [40 x i32] zeroinitializer, i32 %x, 0
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %latch]
  %b = insertvalue [40 x i32] %a, i32 %i, 1
  br label %latch
latch:
  %next = add i32 %i, 1
  %c = insertvalue [40 x i32] %b, i32 %next, 2
  store volatile [40 x i32] %c, ptr %memory
  %copy = load volatile [40 x i32], ptr %memory
  %c0 = extractvalue [40 x i32] %copy, 0
  %c1 = extractvalue [40 x i32] %copy, 1
  %c2 = extractvalue [40 x i32] %copy, 2
  call i32 (ptr, ...) @printf(ptr @format, i32 %c0, i32 %c1, i32 %c2)
  %again = icmp ult i32 %next, 3
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @vectors(i32 3)
  call void @arrays(i32 5)
  ret i32 0
}

declare i32 @printf(ptr, ...)
declare i32 @llvm.vector.reduce.add.v12i32(<12 x i32>)
