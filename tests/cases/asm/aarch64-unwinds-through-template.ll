; target: aarch64
; run: exit 1
; link: backtrace.c
declare i32 @reaches_main()

define i32 @inner() noinline uwtable {
  %found = call i32 asm sideeffect "mov x29, #0; bl $1", "={x0},S,~{fp},~{lr}"(ptr @reaches_main)
  ret i32 %found
}

define i32 @main() uwtable {
  %found = notail call i32 @inner()
  ret i32 %found
}
