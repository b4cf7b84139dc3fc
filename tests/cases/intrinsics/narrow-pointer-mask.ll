; run: exit 0
; Before LLVM 18, the mask could be narrower than the pointer and was zero-extended.
define i32 @main() {
  %masked = call ptr @llvm.ptrmask.p0.i32(ptr inttoptr (i64 -1 to ptr), i32 -16)
  %is_wrong = icmp ne ptr %masked, inttoptr (i64 4294967280 to ptr)
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}

declare ptr @llvm.ptrmask.p0.i32(ptr, i32)
