; run: exit 7
; compare-with-llc: symbols
; Defines an ifunc with assembler directives, as C code did before the `ifunc` attribute existed.
module asm ".type chosen, %gnu_indirect_function"

@pointer = global ptr @chosen

define internal i32 @seven() {
  ret i32 7
}

define ptr @chosen() {
  ret ptr @seven
}

define i32 @main() {
  %function = load volatile ptr, ptr @pointer
  %status = call i32 %function()
  ret i32 %status
}
