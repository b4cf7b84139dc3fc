; run: exit 5
; flags: -g
; `-g` spills each named value to a debug spill slot, which must not prevent tail-call optimisation.
define i32 @even(i32 %count) {
entry:
  %is_done = icmp eq i32 %count, 0
  br i1 %is_done, label %exit, label %more
more:
  %rest = sub i32 %count, 1
  %inner = tail call i32 @odd(i32 %rest)
  br label %exit
exit:
  %result = phi i32 [ 5, %entry ], [ %inner, %more ]
  ret i32 %result
}

define i32 @odd(i32 %count) {
  %result = tail call i32 @even(i32 %count)
  ret i32 %result
}

define i32 @main() {
  %result = call i32 @even(i32 5000000)
  ret i32 %result
}
