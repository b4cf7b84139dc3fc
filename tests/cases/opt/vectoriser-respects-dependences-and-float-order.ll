; run: exit 37
; remark: in @increment: the loop was vectorised with 4 lanes
; remark: in @reassociable: the loop was vectorised
; remark: in @ordered: the loop was not vectorised: it carries a value
; remark: in @recurrence: the loop was not vectorised: its trip count is too low, or its memory accesses depend
; remark: in @without_vectors: the loop was not vectorised: the target features
; ir: @recurrence contains phi i32 [%element,
@array = global [40 x i32] zeroinitializer

define void @increment(ptr %to, ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load i32, ptr %address
  %updated = add i32 %element, 1
  %destination = getelementptr i32, ptr %to, i32 %index
  store i32 %updated, ptr %destination
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @without_vectors(ptr %to, ptr %array, i32 %count) noimplicitfloat {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load i32, ptr %address
  %updated = add i32 %element, 1
  %destination = getelementptr i32, ptr %to, i32 %index
  store i32 %updated, ptr %destination
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @recurrence(ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load i32, ptr %address
  %updated = add i32 %element, 1
  %destination = getelementptr i32, ptr %address, i32 1
  store i32 %updated, ptr %destination
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define float @reassociable(ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %sum = phi float [0.0, %entry], [%updated, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load float, ptr %address
  %updated = fadd reassoc float %sum, %element
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret float %updated
}

define float @ordered(ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %sum = phi float [0.0, %entry], [%updated, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load float, ptr %address
  %updated = fadd float %sum, %element
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret float %updated
}

define i32 @main() {
  %second = getelementptr i32, ptr @array, i64 1
  call void @increment(ptr %second, ptr @array, i32 20)
  %middle = getelementptr i32, ptr @array, i64 20
  call void @recurrence(ptr %middle, i32 17)
  %last = getelementptr i32, ptr @array, i64 37
  %status = load i32, ptr %last
  ret i32 %status
}
