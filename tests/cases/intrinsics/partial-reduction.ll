; run: exit 157
; The loop vectoriser emits this intrinsic for a CPU with dot-product instructions.
define i32 @main(i32 %one) {
  %lanes = insertelement <8 x i32> <i32 0, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8>, i32 %one, i32 0
  %pair = call <2 x i32> @llvm.vector.partial.reduce.add.v2i32.v8i32(<2 x i32> <i32 100, i32 10>, <8 x i32> %lanes)
  %sum = call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %pair)
  %halves = call <2 x float> @llvm.vector.partial.reduce.fadd(<2 x float> splat (float 0.5), <4 x float> <float 1.0, float 2.0, float 3.0, float 4.0>)
  %float_sum = call float @llvm.vector.reduce.fadd(float 0.0, <2 x float> %halves)
  %rounded = fptosi float %float_sum to i32
  %total = add i32 %sum, %rounded
  ret i32 %total
}
