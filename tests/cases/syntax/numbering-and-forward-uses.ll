; run: exit 42
@0 = global i32 40
@"0" = global i32 2

define i32 @main() {
  br label %9
3:
  %4 = load i32, ptr %10
  load i32, ptr @"0"
  %7 = add i32 %4, %5
  ret i32 %7
  %self = getelementptr i8, ptr %self, i64 0
  unreachable
9:
  %10 = getelementptr i8, ptr @0, i64 0
  br label %3
}
