; target: aarch64
; run: exit 2
@operand = global <4 x half> splat (half 2.5)

define i32 @main() {
  %operand = load volatile <4 x half>, ptr @operand
  %rounded = call <4 x half> @llvm.aarch64.neon.frintn.v4f16(<4 x half> %operand)
  %lane = extractelement <4 x half> %rounded, i32 3
  %status = fptosi half %lane to i32
  ret i32 %status
}
