; target: aarch64
; run: exit 42
define i32 @across(i32 %a, i32 %b, i32 %c) noinline {
  %result = alloca i32
  call void asm sideeffect "mov w8, #30\0Amov w1, #0\0Amov w2, #0\0Astr w8, $0", "=*Q"(ptr elementtype(i32) %result)
  %thirty = load i32, ptr %result
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  %sum = add i32 %abc, %thirty
  ret i32 %sum
}

define i32 @main() {
  %status = call i32 @across(i32 3, i32 4, i32 5)
  ret i32 %status
}
