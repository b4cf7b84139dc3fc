; target: x86_64
; run: exit 10
@mask = global i8 3

define i32 @main() "target-features"="+mmx" {
  call void @llvm.x86.mmx.emms()
  %mask = load volatile <8 x i1>, ptr @mask
  %sum = call <8 x i1> @llvm.x86.avx512.kadd.b(<8 x i1> %mask, <8 x i1> %mask)
  %triple = call <8 x i1> @llvm.x86.avx512.kadd.b(<8 x i1> %sum, <8 x i1> %mask)
  %is_disjoint = call i32 @llvm.x86.avx512.ktestz.b(<8 x i1> %sum, <8 x i1> %triple)
  %is_subset = call i32 @llvm.x86.avx512.ktestc.b(<8 x i1> %mask, <8 x i1> %sum)
  %bits = bitcast <8 x i1> %triple to i8
  %extended = zext i8 %bits to i32
  %partial_sum = add i32 %extended, %is_disjoint
  %status = add i32 %partial_sum, %is_subset
  ret i32 %status
}
