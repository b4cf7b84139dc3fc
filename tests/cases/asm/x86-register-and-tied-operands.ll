; target: x86_64
; run: exit 0
; link: show.c
; compare-with-llc: output
declare void @show(i64)

define i32 @main(i32 %count) {
  %n = zext i32 %count to i64
  %sum = call i64 asm "addq $2, $0", "=r,0,ri,~{flags}"(i64 %n, i64 41)
  call void @show(i64 %sum)
  %product = call {i64, i64} asm "mulq $3", "={ax},={dx},0,rm,~{flags}"(i64 -3, i64 %sum)
  %high = extractvalue {i64, i64} %product, 1
  call void @show(i64 %high)
  %pair = call i128 asm "movl $$7, %eax; movl $$9, %edx", "=A"()
  %upper = lshr i128 %pair, 60
  %short = trunc i128 %upper to i64
  call void @show(i64 %short)
  %early = call i64 asm "movq $$1, $0; addq $1, $0", "=&r,r"(i64 %sum)
  call void @show(i64 %early)
  %bytes = call i32 asm "xchgb ${0:b}, ${0:h}; rolw $$4, ${0:w}", "=Q,0"(i32 305419896)
  %wide = zext i32 %bytes to i64
  call void @show(i64 %wide)
  %bit = call i1 asm "movb $$0xfe, $0", "=r"()
  %clean = zext i1 %bit to i64
  call void @show(i64 %clean)
  %kept = call i64 asm "xorl %ebp, %ebp; xorl %ebx, %ebx; leaq 1(%r12), %rdi", "={di},{r12},~{rbp},~{rbx}"(i64 %sum)
  call void @show(i64 %kept)
  %second = call i64 asm "leaq ${1:c}, $0", "=r|r,I|e"(i64 1000)
  call void @show(i64 %second)
  call void @show(i64 %sum)
  ret i32 0
}
