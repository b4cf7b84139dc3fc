; run: exit 134
@length = global i64 48
declare ptr @memset(ptr, i32, i64)

define void @overflows() sspstrong noinline {
  %buffer = alloca [16 x i8]
  %length = load volatile i64, ptr @length
  call ptr @memset(ptr %buffer, i32 1, i64 %length) nobuiltin
  ret void
}

define i32 @main() {
  call void @overflows()
  ret i32 0
}
