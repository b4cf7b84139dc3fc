; target: x86_64
; run: exit 5
; The hook's return address immediately follows the first instruction of the function.
module asm "__fentry__: pushq (%rsp); popq seen(%rip); ret"

@seen = dso_local global i64 0

define dso_local void @traced() noinline "fentry-call"="true" {
  store volatile i8 0, ptr @touched
  ret void
}

@touched = global i8 1

define i32 @main() {
  call void @traced()
  %address = load volatile i64, ptr @seen
  %distance = sub i64 %address, ptrtoint (ptr @traced to i64)
  %status = trunc i64 %distance to i32
  ret i32 %status
}
