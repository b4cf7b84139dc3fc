; run: exit 7
@result = global i64 0

define ghccc void @step(i64 %n, i64 %kept, i64 %other, double %real) noinline {
  %done = icmp eq i64 %n, 0
  br i1 %done, label %exit, label %again
again:
  %fewer = sub i64 %n, 1
  tail call ghccc void @step(i64 %fewer, i64 %other, i64 %kept, double %real)
  ret void
exit:
  %int = fptosi double %real to i64
  %sum = add i64 %kept, %int
  store i64 %sum, ptr @result
  ret void
}

define i32 @main() {
  call ghccc void @step(i64 3000001, i64 100, i64 5, double 2.0)
  %result = load volatile i64, ptr @result
  %status = trunc i64 %result to i32
  ret i32 %status
}
