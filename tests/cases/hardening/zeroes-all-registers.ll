; The results survive the zeroing of the x87 stack and of the vector registers.
; run: exit 7
define { double, fp128 } @get_pair() noinline "zero-call-used-regs"="all" {
  ret { double, fp128 } { double 7.0, fp128 zeroinitializer }
}

define i32 @main() {
  %pair = call { double, fp128 } @get_pair()
  %first = extractvalue { double, fp128 } %pair, 0
  %status = fptosi double %first to i32
  ret i32 %status
}
