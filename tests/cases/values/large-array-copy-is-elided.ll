; run: exit 0
; stdout: 7 7 9 7
; The array is larger than the stack. The source and destination ranges may overlap.
%huge = type [4000000 x i32]

@numbers = global [4000001 x i32] zeroinitializer
@format = constant [13 x i8] c"%d %d %d %d\0A\00"

define void @move(ptr %to, ptr %from) noinline {
  %all = load %huge, ptr %from
  store %huge %all, ptr %to
  ret void
}

define i32 @third(ptr %array) noinline {
  %all = load %huge, ptr %array
  %third = extractvalue %huge %all, 2
  ret i32 %third
}

; The copy for this load must not be elided.
define i32 @first_before_a_store(ptr %array) noinline {
  %all = load [100 x i32], ptr %array
  store i32 0, ptr %array
  %first = extractvalue [100 x i32] %all, 0
  ret i32 %first
}

define i32 @main() {
  %second = getelementptr i32, ptr @numbers, i64 1
  store i32 7, ptr @numbers
  store i32 9, ptr %second
  call void @move(ptr %second, ptr @numbers)
  %a = load i32, ptr @numbers
  %b = load i32, ptr %second
  %c = call i32 @third(ptr @numbers)
  %d = call i32 @first_before_a_store(ptr @numbers)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret i32 0
}

declare i32 @printf(ptr, ...)
