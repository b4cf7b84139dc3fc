; run: exit 7
; target: aarch64
; compare-with-llc: symbols
define aarch64_vector_pcs void @clobber_registers() {
  call void asm sideeffect "movi v8.2d, #0; movi v23.2d, #0", "~{v8},~{v23}"()
  ret void
}

module asm ".text; .globl main; .type main, %function; main: stp x29, x30, [sp, #-32]!; str d8, [sp, #16]"
module asm "movi v8.4s, #3; movi v23.4s, #4; bl clobber_registers; add v0.4s, v8.4s, v23.4s; mov w0, v0.s[3]"
module asm "ldr d8, [sp, #16]; ldp x29, x30, [sp], #32; ret"
