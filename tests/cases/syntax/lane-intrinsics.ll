; compare-with-llc: output
@format = constant [7 x i8] c"%016lx\00"

declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)

define void @show(<8 x i8> %lanes) {
  %bits = bitcast <8 x i8> %lanes to i64
  call i32 (ptr, ...) @printf(ptr @format, i64 %bits)
  call i32 @putchar(i32 10)
  ret void
}

define i32 @main() {
  %steps = call <8 x i8> @llvm.stepvector.v8i8()
  %high = add <8 x i8> %steps, splat (i8 16)
  %reversed = call <8 x i8> @llvm.vector.reverse.v8i8(<8 x i8> %high)
  call void @show(<8 x i8> %reversed)
  %half = call <4 x i8> @llvm.vector.extract.v4i8.v8i8(<8 x i8> %high, i64 4)
  %inserted = call <8 x i8> @llvm.vector.insert.v8i8.v4i8(<8 x i8> %steps, <4 x i8> %half, i64 4)
  call void @show(<8 x i8> %inserted)
  %spliced = call <8 x i8> @llvm.vector.splice.v8i8(<8 x i8> %steps, <8 x i8> %high, i32 -3)
  call void @show(<8 x i8> %spliced)
  %parts = call { <4 x i8>, <4 x i8> } @llvm.vector.deinterleave2.v8i8(<8 x i8> %steps)
  %odd = extractvalue { <4 x i8>, <4 x i8> } %parts, 1
  %woven = call <8 x i8> @llvm.vector.interleave2.v8i8(<4 x i8> %odd, <4 x i8> %half)
  call void @show(<8 x i8> %woven)
  ret i32 0
}
