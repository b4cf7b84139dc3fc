; run: exit 0
; Each literal of LLVM 23 equals the bit pattern in the older syntax.
%literals = type <{ float, float, float, float, half, bfloat, fp128, x86_fp80, double, half, half, x86_fp80, fp128, bfloat, x86_fp80, x86_fp80, x86_fp80, half, double, <2 x float> }>

@actual = constant %literals <{
  float 0.3,
  float 16777217.000000001,
  float -0.0,
  float 1.0e-45,
  half 0.2,
  bfloat -0.2,
  fp128 0.2,
  x86_fp80 0.2,
  double -0x1.8p-1,
  half +0x0.1p0,
  half f0x7bff,
  x86_fp80 f0xC000A000000000000001,
  fp128 f0x40000000000000010000000000000002,
  bfloat -inf,
  x86_fp80 +inf,
  x86_fp80 -qnan,
  x86_fp80 +snan(0x2),
  half -nan(0x21),
  double +snan(0x0),
  <2 x float> splat (float +inf)
}>
@expected = constant %literals <{
  float 0x3FD3333340000000,
  float 0x4170000020000000,
  float 0x8000000000000000,
  float 0x36A0000000000000,
  half 0xH3266,
  bfloat 0xRBE4D,
  fp128 0xL999999999999999A3FFC999999999999,
  x86_fp80 0xK3FFCCCCCCCCCCCCCCCCD,
  double 0xBFE8000000000000,
  half 0xH2C00,
  half 0xH7BFF,
  x86_fp80 0xKC000A000000000000001,
  fp128 0xL00000000000000024000000000000001,
  bfloat 0xRFF80,
  x86_fp80 0xK7FFF8000000000000000,
  x86_fp80 0xKFFFFC000000000000000,
  x86_fp80 0xK7FFF8000000000000002,
  half 0xHFE21,
  double 0x7FF4000000000000,
  <2 x float> <float 0x7FF0000000000000, float 0x7FF0000000000000>
}>

declare i32 @memcmp(ptr, ptr, i64)

define i32 @main() {
  %order = call i32 @memcmp(ptr @actual, ptr @expected, i64 ptrtoint (ptr getelementptr (%literals, ptr null, i32 1) to i64))
  %differs = icmp ne i32 %order, 0
  %status = zext i1 %differs to i32
  ret i32 %status
}
