; run: exit 45
; The base address lies among the outgoing arguments, which move differently from the array.
@first_index = global i64 4

define i64 @sum(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i, i64 %j, ptr %array) noinline {
  %element = load i64, ptr %array
  %partial = add i64 %element, %i
  %total = add i64 %partial, %j
  ret i64 %total
}

define i32 @main() {
  %array = alloca [4 x i64]
  %index = load volatile i64, ptr @first_index
  %base = getelementptr i64, ptr %array, i64 -4
  %element = getelementptr i64, ptr %base, i64 %index
  store i64 40, ptr %element
  %total = call i64 @sum(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 2, i64 3, ptr %array)
  %status = trunc i64 %total to i32
  ret i32 %status
}
