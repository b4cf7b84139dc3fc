; run: exit 0
; stdout: 2a
; stdout: 30201
; stdout: 7
@table = internal constant { ptr, [3 x i8], i64 } { ptr @method, [3 x i8] c"\01\02\03", i64 7 }

define internal i64 @method() {
  ret i64 42
}

define i32 @main() {
  %method = load ptr, ptr @table
  %result = call i64 %method()
  call void @show(i64 %result)
  %with_padding = load i32, ptr getelementptr (i8, ptr @table, i64 8)
  %wide = zext i32 %with_padding to i64
  call void @show(i64 %wide)
  %last = load i64, ptr getelementptr (i8, ptr @table, i64 16)
  call void @show(i64 %last)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
