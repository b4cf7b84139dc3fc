; The test substitutes the placeholders MODEL and SCOPE.
@counter = SCOPE thread_local MODEL global i32 40
@zeroed = SCOPE thread_local MODEL global [2 x i32] zeroinitializer

define i32 @increment_counters() {
  %slot = getelementptr i32, ptr @zeroed, i64 1
  %calls = atomicrmw add ptr %slot, i32 1 monotonic
  %counter = atomicrmw add ptr @counter, i32 100 monotonic
  %sum = add i32 %calls, %counter
  ret i32 %sum
}
