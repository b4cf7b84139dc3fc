; The callee-saved register of `swiftself` keeps its value, so the call is a jump.
; run: exit 5
define swiftcc i64 @count_down(i64 %remaining, ptr swiftself %context) noinline {
  %is.done = icmp eq i64 %remaining, 0
  br i1 %is.done, label %done, label %recurse
recurse:
  %next = sub i64 %remaining, 1
  %callee = load volatile ptr, ptr @callee
  %result = tail call swiftcc i64 %callee(i64 %next, ptr swiftself %context)
  ret i64 %result
done:
  %value = ptrtoint ptr %context to i64
  ret i64 %value
}

@callee = global ptr @count_down

define i32 @main() {
  %result = call swiftcc i64 @count_down(i64 2000000, ptr swiftself inttoptr (i64 5 to ptr))
  %status = trunc i64 %result to i32
  ret i32 %status
}
