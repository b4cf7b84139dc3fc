; Each function of this cycle has another form of tail call, so a call that is not a jump overflows the stack.
; run: exit 7
@remaining = global i32 2000000

define { i64, i64 } @change_convention(ptr %pointer) noinline {
  %pair = tail call fastcc { i64, i64 } @rebuild_pair(ptr %pointer)
  ret { i64, i64 } %pair
}

define fastcc { i64, i64 } @rebuild_pair(ptr %pointer) noinline {
  %pair = tail call { ptr, i64 } @leave_member_undefined(ptr %pointer)
  %first = extractvalue { ptr, i64 } %pair, 0
  %address = ptrtoint ptr %first to i64
  %rebuilt = insertvalue { i64, i64 } poison, i64 %address, 0
  ret { i64, i64 } %rebuilt
}

define { ptr, i64 } @leave_member_undefined(ptr %pointer) noinline {
  %result = tail call ptr @return_argument(ptr %pointer)
  br label %build
build:
  %member = phi ptr [ %result, %0 ]
  %pair = insertvalue { ptr, i64 } poison, ptr %member, 0
  br label %done
done:
  ret { ptr, i64 } %pair
}

define ptr @return_argument(ptr %pointer) noinline {
  tail call swiftcc ptr @truncate_result(ptr returned %pointer)
  ret ptr %pointer
}

define swiftcc ptr @truncate_result(ptr returned %pointer) noinline {
  %count = load i32, ptr @remaining
  %next = sub i32 %count, 1
  store i32 %next, ptr @remaining
  %is.done = icmp eq i32 %next, 0
  br i1 %is.done, label %done, label %recurse
recurse:
  %wide = tail call i128 @widen_result(ptr %pointer)
  %low = trunc i128 %wide to i64
  %result = inttoptr i64 %low to ptr
  ret ptr %result
done:
  ret ptr %pointer
}

define i128 @widen_result(ptr %pointer) noinline {
  %result = tail call i128 @change_convention(ptr %pointer)
  ret i128 %result
}

define i32 @main() {
  %pair = call { i64, i64 } @change_convention(ptr inttoptr (i64 7 to ptr))
  %first = extractvalue { i64, i64 } %pair, 0
  %status = trunc i64 %first to i32
  ret i32 %status
}
