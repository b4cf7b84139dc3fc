; run: exit 0
; stdout: text
@text = private constant [5 x i8] c"text\00"

define void @main() {
  tail call i32 @puts(ptr @text)
  ret void
}

declare i32 @puts(ptr)
