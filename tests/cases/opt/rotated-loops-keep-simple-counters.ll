; run: exit 9
; remark: in @reloaded_bound: the loop was vectorised
; remark: in @incremented_first: the loop was vectorised
; ir: @find_minimum excludes select i1 %is_less
@array = global [9 x i32] [i32 5, i32 4, i32 6, i32 1, i32 7, i32 2, i32 9, i32 3, i32 0]
@width = global i32 2

; The header loads an invariant that the body also uses.
define i32 @reloaded_bound(ptr %array, ptr %width_address) noinline {
entry:
  br label %header
header:
  %index = phi i32 [0, %entry], [%next, %body]
  %sum = phi i32 [0, %entry], [%new_sum, %body]
  %width = load i32, ptr %width_address
  %continues = icmp slt i32 %index, %width
  br i1 %continues, label %body, label %exit
body:
  %offset = add nsw i32 %index, %width
  %address = getelementptr i32, ptr %array, i32 %offset
  %element = load i32, ptr %address
  %new_sum = add i32 %sum, %element
  %next = add nsw i32 %index, 1
  br label %header
exit:
  ret i32 %sum
}

define i32 @incremented_first(ptr %array, i64 %count) noinline {
entry:
  br label %header
header:
  %index = phi i64 [0, %entry], [%next, %body]
  %bits = phi i32 [0, %entry], [%new_bits, %body]
  %next = add i64 %index, 1
  %continues = icmp ult i64 %next, %count
  br i1 %continues, label %body, label %exit
body:
  %address = getelementptr i32, ptr %array, i64 %index
  %element = load i32, ptr %address
  %new_bits = xor i32 %bits, %element
  br label %header
exit:
  ret i32 %bits
}

define i32 @find_minimum(ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [1, %entry], [%next, %latch]
  %best = phi i32 [0, %entry], [%new_best, %latch]
  %address = getelementptr i32, ptr %array, i32 %index
  %best_address = getelementptr i32, ptr %array, i32 %best
  %element = load i32, ptr %address
  %minimum = load i32, ptr %best_address
  %is_less = icmp slt i32 %element, %minimum
  br i1 %is_less, label %update, label %latch
update:
  br label %latch
latch:
  %new_best = phi i32 [%index, %update], [%best, %loop]
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret i32 %new_best
}

define i32 @main() {
  %sum = call i32 @reloaded_bound(ptr @array, ptr @width)
  %bits = call i32 @incremented_first(ptr @array, i64 3)
  %index = call i32 @find_minimum(ptr @array, i32 8)
  %difference = sub i32 %sum, %bits
  %status = add i32 %difference, %index
  ret i32 %status
}
