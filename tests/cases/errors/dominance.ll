; error: 14:11 does not dominate
; error: 23:11 does not dominate
; error: 27:20 does not dominate
; error: 37:11 does not dominate
declare i32 @may_throw()
declare i32 @personality(...)

define i32 @defined_on_one_path(i1 %flag) {
  br i1 %flag, label %then, label %join
then:
  %value = add i32 1, 2
  br label %join
join:
  ret i32 %value
}

define ptr @instruction_that_needs_no_code(i1 %flag, ptr %base) {
  br i1 %flag, label %then, label %join
then:
  %same = getelementptr i8, ptr %base, i64 0
  br label %join
join:
  ret ptr %same
}

define i32 @own_operand() {
  %value = add i32 %value, 1
  ret i32 %value
}

define i32 @result_on_the_unwind_edge() personality ptr @personality {
  %value = invoke i32 @may_throw() to label %done unwind label %caught
done:
  ret i32 %value
caught:
  %exception = landingpad { ptr, i32 } cleanup
  ret i32 %value
}
