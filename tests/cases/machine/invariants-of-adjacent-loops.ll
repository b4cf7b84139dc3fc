; run: exit 80
; The latch of the first loop branches to the header of the second, whose invariants must not move into that latch.
@first = global [8 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8]
@second = global [8 x i64] [i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9]

define i64 @sum_both(i64 %first_index, i64 %second_index) noinline {
entry:
  br label %first_loop

first_loop:
  %i = phi i64 [ %first_index, %entry ], [ %next_i, %first_loop ]
  %first_sum = phi i64 [ 0, %entry ], [ %next_first_sum, %first_loop ]
  %first_address = getelementptr i64, ptr @first, i64 %i
  %first_value = load volatile i64, ptr %first_address
  %next_first_sum = add i64 %first_sum, %first_value
  %next_i = add i64 %i, 1
  %first_continues = icmp ult i64 %next_i, 8
  br i1 %first_continues, label %first_loop, label %second_loop

second_loop:
  %j = phi i64 [ %second_index, %first_loop ], [ %next_j, %second_loop ]
  %second_sum = phi i64 [ %next_first_sum, %first_loop ], [ %next_second_sum, %second_loop ]
  %second_address = getelementptr i64, ptr @second, i64 %j
  %second_value = load volatile i64, ptr %second_address
  %next_second_sum = add i64 %second_sum, %second_value
  %next_j = add i64 %j, 1
  %second_continues = icmp ult i64 %next_j, 8
  br i1 %second_continues, label %second_loop, label %exit

exit:
  ret i64 %next_second_sum
}

define i32 @main(i32 %argument_count) {
  %count = zext i32 %argument_count to i64
  %start = sub i64 %count, 1
  %sum = call i64 @sum_both(i64 %start, i64 %start)
  %status = trunc i64 %sum to i32
  ret i32 %status
}
