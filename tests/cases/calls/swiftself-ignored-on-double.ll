; run: exit 6
; Only an integer or pointer argument is passed in the `swiftself` register.
define double @twice(double swiftself %x) noinline {
  %sum = fadd double %x, %x
  ret double %sum
}

define i32 @main() {
  %result = call double @twice(double swiftself 3.0)
  %status = fptosi double %result to i32
  ret i32 %status
}
