; target: x86_64
; run: exit 1
; link: backtrace.c
declare i32 @reaches_main()

define i32 @inner() noinline uwtable {
  %found = call i32 asm sideeffect "xorl %ebp, %ebp; call ${1:P}", "={ax},X,~{rbp},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11}"(ptr @reaches_main)
  ret i32 %found
}

define i32 @main() uwtable {
  %found = notail call i32 @inner()
  ret i32 %found
}
