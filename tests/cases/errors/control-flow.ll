; error: 12:1 does not end in a terminator
; error: 18:3 the entry block cannot be a branch target
; error: 22:53 duplicate case
; error: 28:3 must unwind to a block that starts with a `landingpad`
; error: 34:3 must be followed by a `ret`
; error: 42:3 an address must be a pointer, not `i64`
declare void @callee()
declare i32 @personality(...)

define void @falls_through() {
  call void @callee()
next:
  ret void
}

define void @back_to_the_entry() {
entry:
  br label %entry
}

define void @duplicate_case(i8 %x) {
  switch i8 %x, label %out [ i8 255, label %out  i8 -1, label %out ]
out:
  ret void
}

define void @no_landing_pad() personality ptr @personality {
  invoke void @callee() to label %out unwind label %out
out:
  ret void
}

define void @work_after_a_tail_call() {
  musttail call void @callee()
  call void @callee()
  ret void
}

define void @in_unreachable_code(ptr %address) {
  ret void
never:
  store i8 0, i64 4096
  ret void
}
