; run: exit 12
%big = type { [1000 x i64], i64 }

define i64 @last(i64 %first, ptr byval(%big) align 64 %copy) noinline {
  %field = getelementptr %big, ptr %copy, i32 0, i32 1
  %value = load i64, ptr %field
  store volatile i64 0, ptr %field
  %address = ptrtoint ptr %copy to i64
  %misalignment = and i64 %address, 15
  %partial = add i64 %value, %first
  %sum = add i64 %partial, %misalignment
  ret i64 %sum
}

define i32 @main() {
  %original = alloca %big, align 64
  %field = getelementptr %big, ptr %original, i32 0, i32 1
  store i64 5, ptr %field
  %returned = call i64 @last(i64 2, ptr byval(%big) align 64 %original)
  %unchanged = load i64, ptr %field
  %sum = add i64 %returned, %unchanged
  %status = trunc i64 %sum to i32
  ret i32 %status
}
