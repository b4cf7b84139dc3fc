; error: 8:18 used as `i32`, but its type is `i64`
; error: 15:11 used as `i32`, but its type is `i8`
; error: 22:3 must be an integer, not `float`
; error: 27:3 returns `i64`, but the function's result is `i32`
; error: 31:3 `zext` cannot convert `i64` to `i32`
; error: 36:3 the condition must be `i1`, not `i32`
define i32 @used_as_another_type(i64 %wide) {
  %sum = add i32 %wide, 1
  ret i32 %sum
}

define i32 @used_before_its_definition() {
  br label %define
use:
  ret i32 %late
define:
  %late = add i8 1, 2
  br label %use
}

define float @integer_arithmetic_on_floats(float %x) {
  %sum = add float %x, %x
  ret float %sum
}

define i32 @wrong_result() {
  ret i64 0
}

define i64 @narrowing_extension(i64 %x) {
  %narrow = zext i64 %x to i32
  ret i64 0
}

define void @wide_condition(i32 %x) {
  br i32 %x, label %out, label %out
out:
  ret void
}
