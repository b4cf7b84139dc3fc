; run: exit 3
; remark: in @fill_halves: the loop was vectorised
@array = global [64 x i32] zeroinitializer

; Folding the start of the second loop must not refer to the counter inside the first one.
define void @fill_halves(ptr %array, i64 %middle, i64 %end) noinline {
entry:
  br label %first
first:
  %index = phi i64 [0, %entry], [%next, %first]
  %address = getelementptr i32, ptr %array, i64 %index
  store i32 1, ptr %address
  %next = add i64 %index, 1
  %continues = icmp ult i64 %next, %middle
  br i1 %continues, label %first, label %second
second:
  %second_index = phi i64 [%next, %first], [%second_next, %second]
  %second_address = getelementptr i32, ptr %array, i64 %second_index
  store i32 2, ptr %second_address
  %second_next = add i64 %second_index, 1
  %second_continues = icmp ult i64 %second_next, %end
  br i1 %second_continues, label %second, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @fill_halves(ptr @array, i64 32, i64 64)
  %first_address = getelementptr i32, ptr @array, i64 31
  %second_address = getelementptr i32, ptr @array, i64 32
  %first = load i32, ptr %first_address
  %second = load i32, ptr %second_address
  %status = add i32 %first, %second
  ret i32 %status
}
