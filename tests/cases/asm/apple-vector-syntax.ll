; target: aarch64
; run: exit 14
; compare-with-llc: output
define i32 @main() {
  %sum = call i32 asm "mov.4s v0, $1\0Aadd.4s v0, v0, $1 // twice\0Amov.s ${0:w}, v0[2]", "=r,w,~{v0}"(<4 x i32> <i32 1, i32 4, i32 7, i32 9>)
  ret i32 %sum
}
