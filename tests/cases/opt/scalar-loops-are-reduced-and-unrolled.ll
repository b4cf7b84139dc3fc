; run: exit 31
; ir: @fill_column excludes mul i32
; ir: @fill_column contains phi ptr
; ir: @fill_wrapping_column contains mul i32
; ir: @count_values contains , -4
; ir: @count_values_compactly excludes , -4
@matrix = global [100 x i32] zeroinitializer
@counts = global [100 x i32] zeroinitializer

define void @fill_column(ptr %matrix, i32 %width, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %offset = mul nsw i32 %index, %width
  %address = getelementptr i32, ptr %matrix, i32 %offset
  store i32 1, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @fill_wrapping_column(ptr %matrix, i32 %width, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %offset = mul i32 %index, %width
  %address = getelementptr i32, ptr %matrix, i32 %offset
  store i32 1, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @count_values(ptr %counts, ptr %values, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %source = getelementptr i32, ptr %values, i32 %index
  %value = load i32, ptr %source
  %address = getelementptr i32, ptr %counts, i32 %value
  %old = load i32, ptr %address
  %new = add i32 %old, 1
  store i32 %new, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @count_values_compactly(ptr %counts, ptr %values, i32 %count) noinline optsize {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %source = getelementptr i32, ptr %values, i32 %index
  %value = load i32, ptr %source
  %address = getelementptr i32, ptr %counts, i32 %value
  %old = load i32, ptr %address
  %new = add i32 %old, 1
  store i32 %new, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @fill_column(ptr @matrix, i32 3, i32 31)
  call void @count_values(ptr @counts, ptr @matrix, i32 91)
  %address = getelementptr i32, ptr @counts, i32 1
  %status = load i32, ptr %address
  ret i32 %status
}
