; run: exit 42
; The argument registers of `leak` retain their values after it returns, unless its epilogue zeroes them.
define i64 @leak(i64 %a, i64 %b, i64 %c, i64 %d, double %x, double %y) noinline "zero-call-used-regs"="used" {
  ret i64 %a
}

; Reads the argument registers immediately after `leak` returns.
define i64 @spy(i64 %a, i64 %b, i64 %c, i64 %d, double %x, double %y) noinline {
  %bits = bitcast double %y to i64
  %bc = or i64 %b, %c
  %bcd = or i64 %bc, %d
  %all = or i64 %bcd, %bits
  ret i64 %all
}

@leak.pointer = global ptr @leak

define i32 @main() {
  %leak = load volatile ptr, ptr @leak.pointer
  %result = call i64 %leak(i64 42, i64 1, i64 2, i64 4, double 1.0, double 0x8)
  %left = call i64 @spy()
  %sum = add i64 %result, %left
  %status = trunc i64 %sum to i32
  ret i32 %status
}
