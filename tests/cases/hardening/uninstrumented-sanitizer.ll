; error: 7:13 `sanitize_thread`, but the module is not instrumented
; help: -disable-llvm-passes
declare void @__asan_init()
define void @instrumented() sanitize_address {
  ret void
}
define void @uninstrumented() sanitize_thread {
  ret void
}
