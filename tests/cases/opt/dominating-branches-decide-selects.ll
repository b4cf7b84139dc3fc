; run: exit 16
; ir: @sum_range excludes select
; ir: @get_element excludes select
; ir: @normalise excludes select
; ir: @undecided contains select
@array = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]

; The shape of Rust's `for index in 0..end`, after `Range::next` is inlined.
define i64 @sum_range(i64 %end) noinline optsize {
entry:
  br label %header
header:
  %index = phi i64 [0, %entry], [%next, %body]
  %sum = phi i64 [0, %entry], [%new_sum, %body]
  %has_next = icmp ult i64 %index, %end
  %incremented = add i64 %index, 1
  %next = select i1 %has_next, i64 %incremented, i64 %index
  br i1 %has_next, label %body, label %exit
body:
  %new_sum = add i64 %sum, %index
  br label %header
exit:
  ret i64 %sum
}

define i32 @get_element(ptr %array, i64 %index, i64 %length) noinline {
  %is_valid = icmp ult i64 %index, %length
  %address = getelementptr i32, ptr %array, i64 %index
  %option = select i1 %is_valid, ptr %address, ptr null
  %is_some = icmp ne ptr %option, null
  br i1 %is_some, label %some, label %none
some:
  %element = load i32, ptr %option
  ret i32 %element
none:
  ret i32 0
}

define i32 @normalise(i32 %option) noinline {
  %is_some = icmp ne i32 %option, -1
  %result = select i1 %is_some, i32 %option, i32 -1
  ret i32 %result
}

define i32 @undecided(i32 %value, i32 %other) noinline {
  %is_small = icmp slt i32 %value, 5
  %result = select i1 %is_small, i32 %other, i32 7
  %is_below_limit = icmp slt i32 %value, 9
  br i1 %is_below_limit, label %below_limit, label %above_limit
below_limit:
  ret i32 %result
above_limit:
  ret i32 0
}

define i32 @main() {
  %wide_sum = call i64 @sum_range(i64 4)
  %sum = trunc i64 %wide_sum to i32
  %present = call i32 @get_element(ptr @array, i64 3, i64 4)
  %absent = call i32 @get_element(ptr @array, i64 4, i64 4)
  %none = call i32 @normalise(i32 -1)
  %seven = call i32 @undecided(i32 6, i32 100)
  %first = add i32 %sum, %present
  %second = add i32 %first, %absent
  %third = add i32 %second, %none
  %status = add i32 %third, %seven
  ret i32 %status
}
