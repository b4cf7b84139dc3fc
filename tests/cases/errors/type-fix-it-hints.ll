; error: 17:3 an operand of `add` must be an integer
; help: use `fadd`
; error: 21:3 an operand of `add` must be an integer
; help: `getelementptr`
; error: 25:3 an operand of `icmp`
; help: use `fcmp`
; error: 29:3 `zext` cannot convert
; help: use `trunc`
; error: 33:3 `trunc` cannot convert
; help: use `uitofp` or `sitofp` or `bitcast`
; error: 37:3 the condition must be `i1`
; help: `icmp ne`
; error: 42:3 an address must be a pointer
; help: the value operand precedes the pointer

define void @floats(double %a) {
  %b = add double %a, %a
  ret void
}
define void @pointers(ptr %a) {
  %b = add ptr %a, %a
  ret void
}
define void @comparison(double %a) {
  %b = icmp slt double %a, %a
  ret void
}
define void @narrowing(i64 %a) {
  %b = zext i64 %a to i32
  ret void
}
define void @conversion(i32 %a) {
  %b = trunc i32 %a to float
  ret void
}
define void @condition(i32 %a) {
  br i32 %a, label %done, label %done
done:
  ret void
}
define void @reversed(ptr %a) {
  store ptr %a, i32 0
  ret void
}
