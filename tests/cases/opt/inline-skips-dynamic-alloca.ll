; run: exit 0
; stdout: 186a0
; If inlined, the dynamic alloca would grow the caller's stack in every loop iteration.
define internal void @scratch(i64 %size) alwaysinline {
  %buffer = alloca i8, i64 %size
  store volatile i8 0, ptr %buffer
  ret void
}

define i32 @main(i32 %count) {
entry:
  %wide = zext i32 %count to i64
  %size = shl i64 %wide, 12
  br label %loop
loop:
  %turn = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @scratch(i64 %size)
  %next = add i64 %turn, 1
  %more = icmp ult i64 %next, 100000
  br i1 %more, label %loop, label %done
done:
  call void @show(i64 %next)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
