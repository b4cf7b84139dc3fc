; run: exit 7
; ir: @count_digit contains add i8 %character, -48
; ir: @dispatch contains switch i32 %opcode
; ir: @count_two_ranges contains icmp ne i8 %character, 57
@count = global i32 0

define void @increment_count() noinline {
  %old = load i32, ptr @count
  %new = add i32 %old, 1
  store i32 %new, ptr @count
  ret void
}

define void @count_digit(i8 %character) noinline {
  %is_low = icmp slt i8 %character, 48
  br i1 %is_low, label %exit, label %upper_test
upper_test:
  %is_digit = icmp sle i8 %character, 57
  br i1 %is_digit, label %digit, label %exit
digit:
  call void @increment_count()
  br label %exit
exit:
  ret void
}

define void @count_two_ranges(i8 %character) noinline {
  %is_low = icmp slt i8 %character, 48
  br i1 %is_low, label %exit, label %second_test
second_test:
  %is_counted = icmp ne i8 %character, 57
  br i1 %is_counted, label %counted, label %exit
counted:
  call void @increment_count()
  br label %exit
exit:
  ret void
}

define i32 @dispatch(i32 %opcode) noinline {
  %is_first = icmp eq i32 %opcode, 1
  br i1 %is_first, label %first, label %second_test
second_test:
  %is_second = icmp eq i32 %opcode, 2
  br i1 %is_second, label %second, label %third_test
third_test:
  %is_not_third = icmp ne i32 %opcode, 5
  br i1 %is_not_third, label %fourth_test, label %third
fourth_test:
  %is_fourth = icmp eq i32 %opcode, 9
  br i1 %is_fourth, label %second, label %other
first:
  ret i32 10
second:
  ret i32 20
third:
  ret i32 4
other:
  ret i32 0
}

define i32 @main() {
  call void @count_digit(i8 47)
  call void @count_digit(i8 48)
  call void @count_digit(i8 57)
  call void @count_digit(i8 58)
  call void @count_two_ranges(i8 57)
  call void @count_two_ranges(i8 58)
  %count = load i32, ptr @count
  %third = call i32 @dispatch(i32 5)
  %other = call i32 @dispatch(i32 3)
  %sum = add i32 %count, %third
  %status = add i32 %sum, %other
  ret i32 %status
}
