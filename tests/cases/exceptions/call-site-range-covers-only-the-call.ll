; run: exit 0
; A forced unwind starts at the faulting store, which precedes the invoke in its block, so the cleanup must not run.
@unmapped = global ptr null

define void @exit_thread(i32 %signal) uwtable {
  call void @pthread_exit(ptr null)
  unreachable
}

define i32 @main() uwtable personality ptr @__gcc_personality_v0 {
entry:
  call ptr @signal(i32 11, ptr @exit_thread)
  %address = load volatile ptr, ptr @unmapped
  store volatile i32 1, ptr %address
  invoke void @pthread_testcancel() to label %exit unwind label %cleanup
exit:
  ret i32 2
cleanup:
  landingpad {ptr, i32} cleanup
  call void @exit(i32 1)
  unreachable
}

declare ptr @signal(i32, ptr)
declare void @pthread_exit(ptr)
declare void @pthread_testcancel()
declare void @exit(i32)
declare i32 @__gcc_personality_v0(...)
