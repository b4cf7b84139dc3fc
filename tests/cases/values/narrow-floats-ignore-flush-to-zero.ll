; Linking with `-ffast-math` makes the CPU flush subnormal `float` and `double` values.
; run: exit 0
; link: -ffast-math
@half = global half 0xH8001
@float = global i32 u0x00080000

define i32 @main() {
  %half = load volatile half, ptr @half
  %extended = fpext half %half to float
  %extended.bits = bitcast float %extended to i32
  %float = load volatile float, ptr @float
  %truncated = fptrunc float %float to bfloat
  %truncated.bits = bitcast bfloat %truncated to i16
  %half.differs = icmp ne i32 %extended.bits, u0xb3800000
  %bfloat.differs = icmp ne i16 %truncated.bits, 8
  %differs = or i1 %half.differs, %bfloat.differs
  %status = zext i1 %differs to i32
  ret i32 %status
}
