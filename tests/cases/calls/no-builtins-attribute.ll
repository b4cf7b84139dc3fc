; run: exit 9
@text = constant [3 x i8] c"ab\00"

define weak i64 @strlen(ptr %text) {
  ret i64 9
}

define i32 @main() "no-builtins" {
  %length = call i64 @strlen(ptr @text)
  %status = trunc i64 %length to i32
  ret i32 %status
}
