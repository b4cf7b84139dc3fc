; run: exit 47
; Both arms end in a TLS call, and the loop has an invariant TLS load. The linker rewrites each sequence as a whole.
@first = thread_local global i32 3
@second = thread_local global i32 4
@counter = thread_local(initialexec) global i32 0
@trip_count = global i32 10

define ptr @select_variable(i1 %is_first) noinline {
  br i1 %is_first, label %use_first, label %use_second

use_first:
  %first = call ptr @llvm.threadlocal.address(ptr @first)
  store volatile i32 3, ptr %first
  ret ptr %first

use_second:
  %second = call ptr @llvm.threadlocal.address(ptr @second)
  store volatile i32 4, ptr %second
  ret ptr %second
}

define i32 @main() {
entry:
  %trip_count = load volatile i32, ptr @trip_count
  br label %loop

loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load volatile i32, ptr @counter
  %new = add i32 %old, 4
  store volatile i32 %new, ptr @counter
  %next = add i32 %index, 1
  %continues = icmp ult i32 %next, %trip_count
  br i1 %continues, label %loop, label %exit

exit:
  %first_address = call ptr @select_variable(i1 true)
  %second_address = call ptr @select_variable(i1 false)
  %first = load i32, ptr %first_address
  %second = load i32, ptr %second_address
  %partial = add i32 %first, %second
  %status = add i32 %partial, %new
  ret i32 %status
}
