; run: exit 0
; A tail call would lose the `swifterror` value, and would not restore the callee-saved `swiftself` register.
@seen = global ptr null

define swiftcc void @nothing() noinline {
  store volatile ptr null, ptr @seen
  ret void
}

define swiftcc void @fail(ptr swifterror %error) noinline {
  store ptr @seen, ptr %error
  tail call swiftcc void @nothing()
  ret void
}

define swiftcc void @method(ptr swiftself %self) noinline {
  store volatile ptr %self, ptr @seen
  ret void
}

define swiftcc void @call_method() noinline {
  tail call swiftcc void @method(ptr swiftself @seen)
  ret void
}

; Keeps enough values live across the call to occupy every callee-saved register.
define i1 @keeps_values(ptr %one) noinline {
  %all = load volatile [10 x i64], ptr %one
  call swiftcc void @call_method()
  %copy = alloca [10 x i64]
  store volatile [10 x i64] %all, ptr %copy
  %order = call i32 @memcmp(ptr %one, ptr %copy, i64 80)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}

@numbers = global [10 x i64] [i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 9, i64 10]

define i32 @main() {
  %error = alloca swifterror ptr
  store ptr null, ptr %error
  call swiftcc void @fail(ptr swifterror %error)
  %thrown = load ptr, ptr %error
  %lost = icmp ne ptr %thrown, @seen
  %kept = call i1 @keeps_values(ptr @numbers)
  %first = zext i1 %lost to i32
  %status = select i1 %kept, i32 %first, i32 2
  ret i32 %status
}

declare i32 @memcmp(ptr, ptr, i64)
