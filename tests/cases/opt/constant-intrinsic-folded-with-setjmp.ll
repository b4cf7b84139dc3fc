; run: exit 3
; flags: -g
; Constant intrinsics must be folded and dead branches removed even in an unoptimised function, or linking fails.
declare void @not_defined_anywhere()
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)

@buffer = global [512 x i8] zeroinitializer, align 16

define i32 @main(i32 %count) {
entry:
  %status = call i32 @_setjmp(ptr @buffer)
  %is_known = call i1 @llvm.is.constant.i32(i32 %count)
  br i1 %is_known, label %known, label %unknown
known:
  %doubled = add i32 %count, %count
  call void @not_defined_anywhere()
  ret i32 %doubled
unknown:
  %is_first = icmp eq i32 %status, 0
  br i1 %is_first, label %jump, label %exit
jump:
  call void @longjmp(ptr @buffer, i32 3)
  unreachable
exit:
  ret i32 %status
}
