; target: aarch64
; run: exit 0
; link: show.c
; compare-with-llc: output
declare void @show(i64)
declare void @show_double(double)

@value = internal global i64 11

define i32 @main() "target-features"="+crc,+lse" {
  %a = call i64 asm "add $0, $1, $2; and $0, $0, $3; add $0, $0, ${4:x}", "=&r,r,rI,rL,rZ"(i64 1, i64 4096, i64 -16, i64 0)
  call void @show(i64 %a)
  %b = call i64 asm "add $0, $1, $2; eor $0, $0, $3", "=&r,r,rI,rL"(i64 %a, i64 4097, i64 5)
  call void @show(i64 %b)
  %c = call i32 asm "crc32cx ${0:w}, ${1:w}, $2", "=r,z,r"(i32 0, i64 %b)
  %wide = zext i32 %c to i64
  call void @show(i64 %wide)
  %d = call i64 asm sideeffect "ldadd $2, $0, $1", "=r,=*Q,r,*Q"(ptr elementtype(i64) @value, i64 3, ptr elementtype(i64) @value)
  call void @show(i64 %d)
  %e = call i64 asm "adrp $0, $1; ldr $0, [$0, :lo12:$1]", "=r,S,~{memory}"(ptr @value)
  call void @show(i64 %e)
  %f = call i64 asm "add x0, x17, x30; mov x19, #0; movi v8.16b, #0; bl 1f; 1:", "={x0},{x17},{lr},~{x19},~{d8},~{lr}"(i64 %e, i64 2)
  call void @show(i64 %f)
  %lanes = call <2 x float> asm "fadd $0.2s, $1.2s, $1.2s", "=w,w"(<2 x float> <float 1.0, float 2.5>)
  %lane = extractelement <2 x float> %lanes, i32 1
  %g = call double asm "fcvt ${0:d}, ${1:s}", "=w,w"(float %lane)
  call void @show_double(double %g)
  call void @show(i64 %a)
  ret i32 0
}
