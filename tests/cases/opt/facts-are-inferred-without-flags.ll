; run: exit 10
; ir: @sum_halves excludes sdiv
; ir: @sum_halves_inclusive contains sdiv
; ir: @reload_after_library_calls contains ret i64 6
; ir: @reload_errno contains load i32
@variable = global i64 0

declare ptr @malloc(i64)
declare i64 @strlen(ptr)

define i32 @sum_halves(i32 %bound) noinline optsize {
entry:
  br label %header
header:
  %index = phi i32 [0, %entry], [%next, %body]
  %sum = phi i32 [0, %entry], [%new_sum, %body]
  %continues = icmp slt i32 %index, %bound
  br i1 %continues, label %body, label %exit
body:
  %half = sdiv i32 %index, 2
  %new_sum = add i32 %sum, %half
  %next = add i32 %index, 1
  br label %header
exit:
  ret i32 %sum
}

define i32 @sum_halves_inclusive(i32 %bound) noinline optsize {
entry:
  br label %header
header:
  %index = phi i32 [0, %entry], [%next, %body]
  %sum = phi i32 [0, %entry], [%new_sum, %body]
  %continues = icmp sle i32 %index, %bound
  br i1 %continues, label %body, label %exit
body:
  %half = sdiv i32 %index, 2
  %new_sum = add i32 %sum, %half
  %next = add i32 %index, 1
  br label %header
exit:
  ret i32 %sum
}

define i64 @reload_after_library_calls(ptr %address) noinline {
  store i64 6, ptr %address
  %text = call ptr @malloc(i64 1)
  store i8 0, ptr %text
  %length = call i64 @strlen(ptr %text)
  %value = load i64, ptr %address
  ret i64 %value
}

define i32 @reload_errno(ptr %errno) noinline {
  store i32 0, ptr %errno
  %allocation = call ptr @malloc(i64 -1)
  %value = load i32, ptr %errno
  ret i32 %value
}

define i32 @main() {
  %halves = call i32 @sum_halves(i32 5)
  %wide = call i64 @reload_after_library_calls(ptr @variable)
  %value = trunc i64 %wide to i32
  %status = add i32 %halves, %value
  ret i32 %status
}
