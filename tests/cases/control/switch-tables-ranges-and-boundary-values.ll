; compare-with-llc: output
@format = private constant [4 x i8] c"%d \00"
@inputs = constant [14 x i64] [i64 -9223372036854775808, i64 -3, i64 -2, i64 -1, i64 0, i64 1, i64 2, i64 3, i64 5,
    i64 4294967297, i64 1000, i64 1001, i64 1002, i64 9223372036854775807]
declare i32 @printf(ptr, ...)

define i32 @classify(i64 %value) noinline {
entry:
  switch i64 %value, label %exit [
    i64 -9223372036854775808, label %a
    i64 -2, label %b
    i64 -1, label %c
    i64 1, label %a
    i64 2, label %b
    i64 3, label %c
    i64 5, label %a
    i64 1000, label %b
    i64 1001, label %b
    i64 9223372036854775807, label %c
  ]
a:
  br label %exit
b:
  br label %exit
c:
  br label %exit
exit:
  %class = phi i32 [ 0, %entry ], [ 1, %a ], [ 2, %b ], [ 3, %c ]
  ret i32 %class
}

define i32 @main() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr i64, ptr @inputs, i64 %i
  %input = load volatile i64, ptr %place
  %class = call i32 @classify(i64 %input)
  call i32 (ptr, ...) @printf(ptr @format, i32 %class)
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 14
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}
