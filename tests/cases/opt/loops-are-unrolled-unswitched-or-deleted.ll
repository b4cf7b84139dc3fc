; run: exit 6
; ir: @short excludes br
; ir: @dead excludes br
; ir: @long contains phi
; ir: @invariant_branch contains x i32>
@array = global [3 x i32] [i32 1, i32 2, i32 3]

define i32 @short(ptr %array) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%updated, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load i32, ptr %address
  %updated = add i32 %sum, %element
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, 3
  br i1 %continues, label %loop, label %exit
exit:
  ret i32 %updated
}

define i32 @long(ptr %array) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  %sum = phi i32 [0, %entry], [%updated, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %element = load i32, ptr %address
  %updated = add i32 %sum, %element
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, 3000
  br i1 %continues, label %loop, label %exit
exit:
  ret i32 %updated
}

define void @dead(i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  br label %latch
latch:
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

; The store is unconditional, and so can be vectorised, only after unswitching.
define void @invariant_branch(ptr %array, i1 %is_enabled, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %latch]
  br i1 %is_enabled, label %enabled, label %skipped
enabled:
  %address = getelementptr i32, ptr %array, i32 %index
  store i32 0, ptr %address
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
  call void @dead(i32 10)
  call void @invariant_branch(ptr @array, i1 false, i32 3)
  %sum = call i32 @short(ptr @array)
  ret i32 %sum
}
