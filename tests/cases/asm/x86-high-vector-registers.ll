; target: x86_64
; compare-with-llc: symbols
; Rust's `clobber_abi` declares these registers as outputs if the function enables AVX-512.
define <4 x float> @shift(<4 x float> %value) "target-features"="+avx512vl" {
  %both = call {<4 x float>, float, i16} asm "vmovaps %xmm31, %xmm16", "={xmm16},={xmm17},={k2},{xmm31},~{zmm20},~{k1}"(<4 x float> %value)
  %moved = extractvalue {<4 x float>, float, i16} %both, 0
  ret <4 x float> %moved
}
