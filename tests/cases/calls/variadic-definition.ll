; run: exit 0
; stdout: 1 2.5 3 4 5 6 7 8 9.5 text
; stdout: 36 22.0
@format = private constant [31 x i8] c"%d %g %d %d %d %d %d %d %g %s\0A\00"
@totals = private constant [10 x i8] c"%ld %.1f\0A\00"
@text = private constant [5 x i8] c"text\00"
declare i32 @printf(ptr, ...)

define void @sums(i32 %count, ...) noinline {
entry:
  %first = alloca [32 x i8], align 8
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start(ptr %first)
  call void @llvm.va_copy(ptr %list, ptr %first)
  br label %loop
loop:
  %left = phi i32 [ %count, %entry ], [ %fewer, %loop ]
  %ints = phi i64 [ 0, %entry ], [ %more.ints, %loop ]
  %reals = phi double [ 0.0, %entry ], [ %more.reals, %loop ]
  %int = va_arg ptr %list, i64
  %real = va_arg ptr %list, double
  %more.ints = add i64 %ints, %int
  %more.reals = fadd double %reals, %real
  %fewer = sub i32 %left, 1
  %done = icmp eq i32 %fewer, 0
  br i1 %done, label %exit, label %loop
exit:
  call i32 (ptr, ...) @printf(ptr @totals, i64 %more.ints, double %more.reals)
  ret void
}

@printer = global ptr @printf

define i32 @main() {
  %indirect = load volatile ptr, ptr @printer
  call i32 (ptr, ...) %indirect(ptr @format, i32 1, double 2.5, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, double 9.5, ptr @text)
  call void (i32, ...) @sums(i32 10, i64 0, double 1.0, i64 0, double 1.0, i64 1, double 1.0, i64 2, double 1.0, i64 3, double 1.0,
      i64 4, double 1.0, i64 5, double 1.0, i64 6, double 1.0, i64 7, double 4.0, i64 8, double 10.0)
  ret i32 0
}
