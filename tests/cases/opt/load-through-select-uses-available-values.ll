; run: exit 12
; ir: @get_minimum contains @llvm.smin
; ir: @get_minimum excludes select
; ir: @after_store contains select i1 %is_less, ptr
@pair = global [2 x i32] [i32 8, i32 3]

define i32 @get_minimum(ptr %first, ptr %second) noinline {
  %left = load i32, ptr %first
  %right = load i32, ptr %second
  %is_less = icmp slt i32 %left, %right
  %address = select i1 %is_less, ptr %first, ptr %second
  %minimum = load i32, ptr %address
  ret i32 %minimum
}

define i32 @after_store(ptr %first, ptr %second, ptr %other) noinline {
  %left = load i32, ptr %first
  %right = load i32, ptr %second
  %is_less = icmp slt i32 %left, %right
  %address = select i1 %is_less, ptr %first, ptr %second
  store i32 9, ptr %other
  %minimum = load i32, ptr %address
  ret i32 %minimum
}

define i32 @main() {
  %second = getelementptr i32, ptr @pair, i32 1
  %minimum = call i32 @get_minimum(ptr @pair, ptr %second)
  %stored = call i32 @after_store(ptr @pair, ptr %second, ptr %second)
  %status = add i32 %minimum, %stored
  ret i32 %status
}
