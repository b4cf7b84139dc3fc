; target: x86_64
; run: exit 0
; link: show.c
; compare-with-llc: output
declare void @show(i64)

@counter = internal global [2 x i64] [i64 5, i64 6]
@"odd name" = private global i64 77

define internal void @helper() {
  store i64 8, ptr @counter
  ret void
}

define i32 @main() {
  %slot = alloca [2 x i64]
  store [2 x i64] [i64 1, i64 2], ptr %slot
  call void asm "addq $1, $0; incq ${0:H}", "=*m,er,*m"(ptr elementtype(i64) %slot, i64 -9, ptr elementtype(i64) %slot)
  %second = getelementptr i64, ptr %slot, i64 1
  %a = load i64, ptr %second
  call void @show(i64 %a)
  call void asm "movw $$-1, $0", "=*r"(ptr elementtype(i16) %second)
  %b = load i64, ptr %second
  call void @show(i64 %b)
  %c = call i64 asm "movq ${1:H}, $0", "=r,*m"(ptr elementtype(i64) @counter)
  call void @show(i64 %c)
  %d = call i64 asm "movq ${1:c}(%rip), $0", "=r,i"(ptr @"odd name")
  call void @show(i64 %d)
  %e = call i64 asm "movq $1, $0", "=r,m"(i64 %d)
  call void @show(i64 %e)
  %f = call i64 asm "movq ${1:a}, $0", "=r,r"(ptr %slot)
  call void @show(i64 %f)
  call void asm sideeffect "call ${0:P}", "X,~{memory},~{rax},~{rcx},~{rdx},~{rsi},~{rdi},~{r8},~{r9},~{r10},~{r11}"(ptr @helper)
  %g = load i64, ptr @counter
  call void @show(i64 %g)
  ret i32 0
}
