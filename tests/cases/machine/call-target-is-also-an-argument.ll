; run: exit 1
; The load of the target cannot fold into the call.
@callback = global ptr @is_self

define i32 @is_self(ptr %function) noinline {
  %is_equal = icmp eq ptr %function, @is_self
  %result = zext i1 %is_equal to i32
  ret i32 %result
}

define i32 @main() {
  %function = load ptr, ptr @callback
  %result = call i32 %function(ptr %function)
  %status = and i32 %result, 1
  ret i32 %status
}
