; run: exit 0
; stdout: 2
; stdout: 301
; stdout: 5
@cell = global i64 0
@other_name = alias i64, ptr @cell

define void @reload(ptr %first, ptr %second, i1 %write) noinline {
entry:
  store i64 1, ptr %first
  br i1 %write, label %clobber, label %join
clobber:
  store i64 2, ptr %second
  br label %join
join:
  %through_pointer = load i64, ptr %first
  call void @show(i64 %through_pointer)
  store i64 1, ptr %first
  %byte = getelementptr i8, ptr %first, i64 1
  store i8 3, ptr %byte
  %partly = load i64, ptr %first
  call void @show(i64 %partly)
  store i64 4, ptr @cell
  store i64 5, ptr @other_name
  %through_alias = load i64, ptr @cell
  call void @show(i64 %through_alias)
  ret void
}

define i32 @main() {
  call void @reload(ptr @cell, ptr @cell, i1 true)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
