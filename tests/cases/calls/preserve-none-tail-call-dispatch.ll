; run: exit 64
; An interpreter dispatch loop with one million indirect tail calls, interleaved with C calls.
@next = global ptr @step

declare i32 @abs(i32)

define preserve_nonecc i32 @step(i64 %left, i8 zeroext %stride, i32 %total) noinline {
  %done = icmp eq i64 %left, 0
  br i1 %done, label %stop, label %more
more:
  %wide = zext i8 %stride to i32
  %amount = call i32 @abs(i32 %wide) nobuiltin
  %sum = add i32 %total, %amount
  %rest = sub i64 %left, 1
  %handler = load volatile ptr, ptr @next
  %result = musttail call preserve_nonecc i32 %handler(i64 %rest, i8 zeroext %stride, i32 %sum)
  ret i32 %result
stop:
  ret i32 %total
}

define i32 @main() {
  %total = call preserve_nonecc i32 @step(i64 1000000, i8 zeroext 1, i32 0)
  ret i32 %total
}
