; run: exit 42
; These definitions are not the libc functions, so an aggregate copy must not call them.
define internal void @memcpy() {
  unreachable
}

define internal void @memmove() {
  unreachable
}

define internal void @memset() {
  unreachable
}

@words = global [41 x i64] zeroinitializer
@bytes = global [131 x i8] zeroinitializer

define [40 x i64] @with_second([40 x i64] %all, i64 %second) noinline {
  %changed = insertvalue [40 x i64] %all, i64 %second, 1
  ret [40 x i64] %changed
}

define i32 @main() {
  %words = call [40 x i64] @with_second([40 x i64] zeroinitializer, i64 42)
  store [40 x i64] %words, ptr @words
  %low = load [40 x i64], ptr @words
  store [40 x i64] %low, ptr getelementptr (i64, ptr @words, i64 1)
  %moved = load volatile i32, ptr getelementptr (i64, ptr @words, i64 2)

  store volatile i8 1, ptr getelementptr (i8, ptr @bytes, i64 130)
  store [131 x i8] zeroinitializer, ptr @bytes
  %cleared = load volatile i8, ptr getelementptr (i8, ptr @bytes, i64 130)
  %rest = zext i8 %cleared to i32
  %status = add i32 %moved, %rest
  ret i32 %status
}
