; The fixed and the dynamic alloca are on the unsafe stack, whose pointer is restored on return.
; run: exit 7
@unsafe_stack = global [256 x i8] zeroinitializer, align 16
@__safestack_unsafe_stack_ptr = thread_local(initialexec) global ptr getelementptr (i8, ptr @unsafe_stack, i64 256)
@count = global i64 24

define i32 @is_unsafe(ptr %address) noinline {
  %bits = ptrtoint ptr %address to i64
  %offset = sub i64 %bits, ptrtoint (ptr @unsafe_stack to i64)
  %is_inside = icmp ult i64 %offset, 256
  %result = zext i1 %is_inside to i32
  ret i32 %result
}

define i32 @allocate() safestack noinline {
  %fixed = alloca [32 x i8]
  %count = load volatile i64, ptr @count
  %dynamic = alloca i8, i64 %count
  %first = call i32 @is_unsafe(ptr %fixed)
  %second = call i32 @is_unsafe(ptr %dynamic)
  %doubled = shl i32 %second, 1
  %result = or i32 %first, %doubled
  ret i32 %result
}

define i32 @main() {
  %result = call i32 @allocate()
  %top = load volatile ptr, ptr @__safestack_unsafe_stack_ptr
  %is_restored = icmp eq ptr %top, getelementptr (i8, ptr @unsafe_stack, i64 256)
  %flag = select i1 %is_restored, i32 4, i32 0
  %status = or i32 %result, %flag
  ret i32 %status
}
