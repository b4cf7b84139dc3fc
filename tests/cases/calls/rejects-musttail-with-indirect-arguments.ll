; target: x86_64
; error: 4:3 passed as the addresses of copies
define win64cc void @forward(<4 x float> %vector) {
  musttail call win64cc void @forward(<4 x float> zeroinitializer)
  ret void
}
