; target: x86_64
; run: exit 0
; link: show.c
; compare-with-llc: output
declare void @show(i64)

@value = internal global i64 11

define i32 @main() {
  %a = call i64 asm inteldialect "mov $0, $1 // as Rust writes it\0Aadd $0, qword ptr $2\0Aadd $0, $3", "=&r,r,*m,i"(i64 1, ptr elementtype(i64) @value, i64 256)
  call void @show(i64 %a)
  %b = call i64 asm "$(movq $1, $0$|mov $0, $1$) /* two\0Alines */\0Ajmp ${:private}skip${:uid}\0Aud2\0A${:private}skip${:uid}: ${:comment} done", "=r,r"(i64 %a)
  call void @show(i64 %b)
  %c = call i64 asm inteldialect "$(movq $1, $0$|lea $0, [$1 + 1]$)\0Ajmp .Lskip${:uid}\0A.Lskip${:uid}:", "=r,r"(i64 %b)
  call void @show(i64 %c)
  %d = call i64 asm ".pushsection .rodata\0A1: .ascii \22a#b//c/*\22\0A.popsection\0Amovq 1b(%rip), $0", "=r"()
  call void @show(i64 %d)
  ret i32 0
}
