; run: exit 0
; stdout: 2
; stdout: 1
define void @swap(i1 %from_middle, i64 %turns) noinline {
entry:
  %a = alloca i64
  %b = alloca i64
  %left = alloca i64
  store i64 1, ptr %a
  store i64 2, ptr %b
  store i64 %turns, ptr %left
  br i1 %from_middle, label %count, label %exchange
exchange:
  %old_a = load i64, ptr %a
  %old_b = load i64, ptr %b
  store i64 %old_b, ptr %a
  store i64 %old_a, ptr %b
  br label %count
count:
  %before = load i64, ptr %left
  %after = sub i64 %before, 1
  store i64 %after, ptr %left
  %more = icmp ne i64 %after, 0
  br i1 %more, label %exchange, label %done
done:
  %result = load i64, ptr %a
  call void @show(i64 %result)
  ret void
}

define i32 @main() {
  call void @swap(i1 false, i64 3)
  call void @swap(i1 true, i64 3)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
