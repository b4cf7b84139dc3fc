; run: exit 45
define tailcc i64 @few(i64 %n, i64 %sum) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %again
again:
  %result = tail call tailcc i64 @many(i64 %n, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 36)
  ret i64 %result
exit:
  ret i64 %sum
}

define tailcc i64 @many(i64 %n, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j) noinline {
  %fewer = sub i64 %n, %a
  %sum = add i64 %i, %j
  %result = tail call tailcc i64 @few(i64 %fewer, i64 %sum)
  ret i64 %result
}

define i32 @main() {
  %result = call tailcc i64 @few(i64 3000000, i64 0)
  %status = trunc i64 %result to i32
  ret i32 %status
}
