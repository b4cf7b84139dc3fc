; target: x86_64
; run: exit 7
define i32 @main() {
  %out = callbr i32 asm "incl $0; jmp ${1:l}", "=r,i,0"(i8* blockaddress(@main, %taken), i32 6) to label %next [label %taken]
next:
  ret i32 1
taken:
  ret i32 7
}
