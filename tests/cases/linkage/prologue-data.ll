; The prologue data starts with a jump over its embedded integer.
; target: x86_64
; run: exit 42
define internal i32 @function() noinline prefix i8 10 prologue <{ i8, i8, i8 }> <{ i8 235, i8 1, i8 12 }> {
  ret i32 20
}

define i32 @main() {
  %prefix = load i8, ptr getelementptr (i8, ptr @function, i64 -1)
  %prologue = load i8, ptr getelementptr (i8, ptr @function, i64 2)
  %bytes = add i8 %prefix, %prologue
  %wide = zext i8 %bytes to i32
  %called = call i32 @function()
  %sum = add i32 %wide, %called
  ret i32 %sum
}
