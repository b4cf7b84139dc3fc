; target: x86_64
; error: 4:3 AVX-512 intrinsics
define void @f(i64 %n) {
  %r = call <32 x half> @llvm.x86.avx512fp16.sqrt.ph.512(<32 x half> zeroinitializer, i32 4)
  ret void
}
