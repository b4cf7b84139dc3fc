; run: exit 8
; ir: @main contains @ignore(ptr undef
; ir: @main contains @replaceable(ptr %second
; ir: @main excludes %first = alloca
define internal i32 @ignore(ptr %unused, i32 %value) noinline {
  ret i32 %value
}

define weak i32 @replaceable(ptr %unused) noinline {
  ret i32 1
}

define i32 @main(i32 %argument_count) {
  %first = alloca i32
  %second = alloca i32
  store i32 6, ptr %first
  %count = call i32 @ignore(ptr %first, i32 %argument_count)
  %one = call i32 @replaceable(ptr %second)
  %stored = load i32, ptr %first
  %sum = add i32 %count, %one
  %status = add i32 %sum, %stored
  ret i32 %status
}
