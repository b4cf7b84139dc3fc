; run: exit 136
; target: x86_64
@zero = global i32 0

define i32 @main() {
  %zero = load volatile i32, ptr @zero
  %quotient = sdiv i32 1, %zero
  ret i32 %quotient
}
