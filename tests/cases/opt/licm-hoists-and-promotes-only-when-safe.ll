; run: exit 12
; ir: @promoted excludes = add i32 %total
; ir: @may_alias contains = add i32 %total
; ir: @guarded contains sdiv
@array = global [3 x i32] [i32 1, i32 2, i32 3]
@total = global i32 0

define void @promoted(ptr noalias %sum, ptr %array, i32 %count) noinline optsize {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %total = load i32, ptr %sum
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load i32, ptr %address
  %updated = add i32 %total, %element
  store i32 %updated, ptr %sum
  store i32 %element, ptr %address
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @may_alias(ptr %sum, ptr %array, i32 %count) noinline optsize {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %total = load i32, ptr %sum
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load i32, ptr %address
  %updated = add i32 %total, %element
  store i32 %updated, ptr %sum
  store i32 %element, ptr %address
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @guarded(ptr %pointer, i32 %divisor, i32 %count) noinline optsize {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %is_enabled = icmp eq i32 %index, 100
  br i1 %is_enabled, label %enabled, label %skipped
enabled:
  %value = load i32, ptr %pointer
  %quotient = sdiv i32 %count, %divisor
  %sum = add i32 %value, %quotient
  store i32 %sum, ptr @total
  br label %skipped
skipped:
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @promoted(ptr @total, ptr @array, i32 3)
  call void @may_alias(ptr @total, ptr @array, i32 3)
  call void @guarded(ptr null, i32 0, i32 3)
  %status = load i32, ptr @total
  ret i32 %status
}
