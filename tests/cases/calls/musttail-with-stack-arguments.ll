; run: exit 42
define i64 @even(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %x, i64 %y) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %again
again:
  %fewer = sub i64 %n, 1
  %next = load volatile ptr, ptr @next
  %result = musttail call i64 %next(i64 %fewer, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %y, i64 %x)
  ret i64 %result
exit:
  ret i64 %y
}

@next = global ptr @even

define i32 @main() {
  %result = call i64 @even(i64 5000001, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 42, i64 9)
  %status = trunc i64 %result to i32
  ret i32 %status
}
