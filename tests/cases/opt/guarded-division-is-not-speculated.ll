; run: exit 0
; stdout: 0
; stdout: f
; Neither hoisting nor if-conversion may speculatively execute a guarded division.
define i64 @sum(i64 %divisor) noinline {
entry:
  %safe = icmp ne i64 %divisor, 0
  br label %loop
loop:
  %turn = phi i64 [ 0, %entry ], [ %next, %latch ]
  %total = phi i64 [ 0, %entry ], [ %new_total, %latch ]
  br i1 %safe, label %divide, label %latch
divide:
  %quotient = udiv i64 10, %divisor
  br label %latch
latch:
  %term = phi i64 [ %quotient, %divide ], [ 0, %loop ]
  %new_total = add i64 %total, %term
  %next = add i64 %turn, 1
  %more = icmp ult i64 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i64 %new_total
}

define i32 @main() {
  %guarded = call i64 @sum(i64 0)
  call void @show(i64 %guarded)
  %divided = call i64 @sum(i64 2)
  call void @show(i64 %divided)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
