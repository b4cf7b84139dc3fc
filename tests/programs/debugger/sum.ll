@step = global i32 1

define i32 @sum_to(i32 %limit) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %sum = add i32 %total, %i
  %0 = load i32, ptr @step
  %next = add i32 %i, %0
  %more = icmp sle i32 %next, %limit
  br i1 %more, label %loop, label %done
done:
  %pair = insertvalue { i32, double } { i32 0, double 0.5 }, i32 %sum, 0
  ret i32 %sum
}

define i32 @main() {
  %result = call i32 @sum_to(i32 4)
  %status = sub i32 %result, 10
  ret i32 %status
}
