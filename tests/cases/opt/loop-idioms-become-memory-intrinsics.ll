; run: exit 12
; remark: in @fill: the loop was replaced with `memset`
; remark: in @copy: the loop was replaced with `memmove`
; ir: @fill_pattern excludes memset
; ir: @fill_freestanding excludes memset
declare ptr @calloc(i64, i64)

define void @fill(ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %address = getelementptr i16, ptr %array, i32 %index
  store i16 1285, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @fill_pattern(ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %address = getelementptr i16, ptr %array, i32 %index
  store i16 7, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @fill_freestanding(ptr %array, i32 %count) noinline "no-builtins" {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %address = getelementptr i16, ptr %array, i32 %index
  store i16 0, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @copy(ptr %to, ptr %from, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %source = getelementptr i16, ptr %from, i32 %index
  %element = load i16, ptr %source
  %destination = getelementptr i16, ptr %to, i32 %index
  store i16 %element, ptr %destination
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

; The overlapping copy propagates the first element, which `memmove` would not.
define i32 @main() {
  %array = call ptr @calloc(i64 100, i64 2)
  %second = getelementptr i16, ptr %array, i32 1
  call void @fill(ptr %array, i32 100)
  call void @fill_pattern(ptr %array, i32 1)
  call void @copy(ptr %second, ptr %array, i32 50)
  %copied_address = getelementptr i16, ptr %array, i32 50
  %filled_address = getelementptr i16, ptr %array, i32 99
  %copied = load i8, ptr %copied_address
  %filled = load i8, ptr %filled_address
  %sum = add i8 %copied, %filled
  %status = zext i8 %sum to i32
  ret i32 %status
}
