; error: 6:3 a scalable vector as an argument or result of a call
; error: 11:3 `llvm.vscale` is not supported in a function without scalable vectors
declare void @consume(<vscale x 4 x i32>)

define void @pass_vector() {
  call void @consume(<vscale x 4 x i32> zeroinitializer)
  ret void
}

define i64 @get_vector_length() {
  %length = call i64 @llvm.vscale.i64()
  ret i64 %length
}
