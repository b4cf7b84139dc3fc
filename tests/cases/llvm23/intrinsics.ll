; run: exit 0
; The exit status is the number of the last failed check.

define i64 @divide_lanes(<2 x i32> %divisors, <2 x i1> %mask) noinline {
  %quotients = call <2 x i32> @llvm.masked.sdiv.v2i32(<2 x i32> splat (i32 13), <2 x i32> %divisors, <2 x i1> %mask)
  %quotient = extractelement <2 x i32> %quotients, i32 1
  %is_zero = icmp eq i32 %quotient, 0
  call void @llvm.cond.loop(i1 %is_zero)
  %wide = sext i32 %quotient to i64
  ret i64 %wide
}

define i32 @splice_lanes(i32 %amount) noinline {
  %lanes = call <4 x i8> @llvm.vector.splice.right.v4i8(<4 x i8> <i8 1, i8 2, i8 3, i8 4>, <4 x i8> <i8 5, i8 6, i8 7, i8 8>, i32 %amount)
  %bits = bitcast <4 x i8> %lanes to i32
  ret i32 %bits
}

define i32 @decode_scale(i8 %encoded) noinline {
  %value = call float @llvm.convert.from.arbitrary.fp(i8 %encoded, metadata !"Float8E8M0FNU")
  %bits = bitcast float %value to i32
  ret i32 %bits
}

define i16 @decode_six_bits(i6 %encoded) noinline {
  %value = call half @llvm.convert.from.arbitrary.fp(i6 %encoded, metadata !"Float6E3M2FN")
  %bits = bitcast half %value to i16
  ret i16 %bits
}

define i32 @main() {
  %actual1 = call i32 @llvm.pext.i32(i32 u0xABCD, i32 u0xF0F0)
  %differs1 = icmp ne i32 %actual1, u0xAC
  %status1 = select i1 %differs1, i32 1, i32 0
  %actual2 = call i32 @llvm.pdep.i32(i32 u0xAC, i32 u0xF0F0)
  %differs2 = icmp ne i32 %actual2, u0xA0C0
  %status2 = select i1 %differs2, i32 2, i32 %status1
  %actual3 = call i7 @llvm.pdep.i7(i7 -1, i7 0)
  %differs3 = icmp ne i7 %actual3, 0
  %status3 = select i1 %differs3, i32 3, i32 %status2
  %actual4 = call i128 @llvm.pext.i128(i128 u0x50000000000000000000000000000003, i128 u0xF000000000000000000000000000000F)
  %differs4 = icmp ne i128 %actual4, u0x53
  %status4 = select i1 %differs4, i32 4, i32 %status3
  %actual5 = call i64 @divide_lanes(<2 x i32> <i32 0, i32 -4>, <2 x i1> <i1 false, i1 true>)
  %differs5 = icmp ne i64 %actual5, -3
  %status5 = select i1 %differs5, i32 5, i32 %status4
  %actual6 = call i32 @splice_lanes(i32 1)
  %differs6 = icmp ne i32 %actual6, u0x07060504
  %status6 = select i1 %differs6, i32 6, i32 %status5
  %actual7 = call i8 @llvm.convert.to.arbitrary.fp(float 0.3, metadata !"Float8E4M3FN", metadata !"round.tonearest", i1 false)
  %differs7 = icmp ne i8 %actual7, u0x2A
  %status7 = select i1 %differs7, i32 7, i32 %status6
  %actual8 = call i8 @llvm.convert.to.arbitrary.fp(double -0.3, metadata !"Float8E4M3FN", metadata !"round.upward", i1 false)
  %differs8 = icmp ne i8 %actual8, u0xA9
  %status8 = select i1 %differs8, i32 8, i32 %status7
  %actual9 = call i8 @llvm.convert.to.arbitrary.fp(float 1.0e6, metadata !"Float8E5M2", metadata !"round.tonearest", i1 false)
  %differs9 = icmp ne i8 %actual9, u0x7C
  %status9 = select i1 %differs9, i32 9, i32 %status8
  %actual10 = call i8 @llvm.convert.to.arbitrary.fp(half -inf, metadata !"Float8E5M2", metadata !"round.tonearest", i1 true)
  %differs10 = icmp ne i8 %actual10, u0xFB
  %status10 = select i1 %differs10, i32 10, i32 %status9
  %actual11 = call i8 @llvm.convert.to.arbitrary.fp(float -1.0e-30, metadata !"Float8E4M3FNUZ", metadata !"round.towardzero", i1 false)
  %differs11 = icmp ne i8 %actual11, 0
  %status11 = select i1 %differs11, i32 11, i32 %status10
  %actual12 = call i4 @llvm.convert.to.arbitrary.fp(fp128 2.5, metadata !"Float4E2M1FN", metadata !"round.tonearest", i1 true)
  %differs12 = icmp ne i4 %actual12, 4
  %status12 = select i1 %differs12, i32 12, i32 %status11
  %actual13 = call i4 @llvm.convert.to.arbitrary.fp(float 2.5, metadata !"Float4E2M1FN", metadata !"round.tonearestaway", i1 true)
  %differs13 = icmp ne i4 %actual13, 5
  %status13 = select i1 %differs13, i32 13, i32 %status12
  %actual14 = call i32 @decode_scale(i8 126)
  %differs14 = icmp ne i32 %actual14, u0x3F000000
  %status14 = select i1 %differs14, i32 14, i32 %status13
  %actual15 = call i16 @decode_six_bits(i6 -31)
  %differs15 = icmp ne i16 %actual15, u0xAC00
  %status15 = select i1 %differs15, i32 15, i32 %status14
  ret i32 %status15
}
