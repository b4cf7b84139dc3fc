; Linked twice. The constructor and the private counter must be retained or discarded with their comdat group.
$compute_result = comdat any

@count = private global i32 0, comdat($compute_result)
@total = common global i32 0
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @initialise_counters, ptr @compute_result }]

declare i32 @getpid()
declare i32 @__gcc_personality_v0(...)

define internal void @initialise_counters() comdat($compute_result) {
  store i32 10, ptr @count
  atomicrmw add ptr @total, i32 1 monotonic
  ret void
}

define i32 @compute_result() comdat personality ptr @__gcc_personality_v0 {
  invoke i32 @getpid() to label %sum unwind label %cleanup

sum:
  %count = load i32, ptr @count
  %total = load i32, ptr @total
  %result = add i32 %count, %total
  ret i32 %result

cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}
