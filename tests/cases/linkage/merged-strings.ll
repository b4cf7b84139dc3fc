; The linker deduplicates and moves mergeable strings. Each reference must still resolve to the correct string.
; stdout: second
; stdout: third
; stdout: rd
; stdout: cond
; stdout: first
@first = private unnamed_addr constant [6 x i8] c"first\00", align 1
@again = private unnamed_addr constant [6 x i8] c"first\00", align 1
@second = private unnamed_addr constant [7 x i8] c"second\00", align 1
@third = private unnamed_addr constant [6 x i8] c"third\00", align 1
@table = global [2 x ptr] [ptr getelementptr (i8, ptr @second, i64 2), ptr @again]

declare i32 @puts(ptr)

define i32 @main() {
  call i32 @puts(ptr @second)
  call i32 @puts(ptr @third)
  call i32 @puts(ptr getelementptr (i8, ptr @third, i64 3))
  %inside = load ptr, ptr @table
  call i32 @puts(ptr %inside)
  %whole = load ptr, ptr getelementptr (ptr, ptr @table, i64 1)
  call i32 @puts(ptr %whole)
  ret i32 0
}
