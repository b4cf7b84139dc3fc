; run: exit 3
; remark: in @same_address: the loop was vectorised
; remark: in @other_address: the loop was not vectorised: it has a conditional load or store
@array = global [40 x i32] zeroinitializer

define void @same_address(ptr %array, i64 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %latch]
  %address = getelementptr i32, ptr %array, i64 %index
  %element = load i32, ptr %address
  %is_zero = icmp eq i32 %element, 0
  br i1 %is_zero, label %zero, label %other
zero:
  store i32 1, ptr %address
  br label %latch
other:
  store i32 3, ptr %address
  br label %latch
latch:
  %next = add i64 %index, 1
  %continues = icmp ult i64 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @other_address(ptr %array, i64 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %latch]
  %address = getelementptr i32, ptr %array, i64 %index
  %element = load i32, ptr %address
  %is_zero = icmp eq i32 %element, 0
  br i1 %is_zero, label %zero, label %other
zero:
  store i32 1, ptr %address
  br label %latch
other:
  store i32 3, ptr %array
  br label %latch
latch:
  %next = add i64 %index, 1
  %continues = icmp ult i64 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @same_address(ptr @array, i64 40)
  call void @other_address(ptr @array, i64 40)
  %status = load i32, ptr @array
  ret i32 %status
}
