; run: exit 0
; compare-with-llc: output
@first = global [12 x i8] c"abcdefghijkl"
@second = global [12 x i8] c"abdcefghijkX"
declare i32 @bcmp(ptr, ptr, i64)
declare i32 @memcmp(ptr, ptr, i64)
declare ptr @memset(ptr, i32, i64)
declare double @sqrt(double)
declare ptr @__errno_location()

define void @show_sign(i32 %order) noinline {
  %sign = call i64 @llvm.scmp.i64.i32(i32 %order, i32 0)
  call void @show(i64 %sign)
  ret void
}

define void @show_root(double %value) noinline {
  %errno = call ptr @__errno_location()
  store i32 0, ptr %errno
  %root = call double @sqrt(double %value)
  %error = load i32, ptr %errno
  call void @show_sign(i32 %error)
  %whole = call i64 @llvm.fptosi.sat.i64.f64(double %root)
  call void @show(i64 %whole)
  ret void
}

define i32 @main() {
  %order = call i32 @memcmp(ptr @first, ptr @second, i64 4)
  call void @show_sign(i32 %order)
  %filled = call ptr @memset(ptr @first, i32 321, i64 4)
  call ptr @memset(ptr @second, i32 65, i64 4)
  %same = call i32 @bcmp(ptr %filled, ptr @second, i64 11)
  call void @show_sign(i32 %same)
  %last_differs = call i32 @bcmp(ptr @first, ptr @second, i64 12)
  %squared = mul i32 %last_differs, %last_differs
  call void @show_sign(i32 %squared)
  call void @show_root(double 49.0)
  call void @show_root(double -1.0)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
