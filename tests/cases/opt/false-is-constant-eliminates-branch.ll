; run: exit 6
; The program links only if `llvm.is.constant` folds to false and the call that it guards is removed.
declare void @not_defined_anywhere()

define i32 @main(i32 %count) {
entry:
  %buffer = alloca [10 x i8]
  %is_known = call i1 @llvm.is.constant.i32(i32 %count)
  br i1 %is_known, label %known, label %unknown
known:
  call void @not_defined_anywhere()
  ret i32 0
unknown:
  %inside = getelementptr i8, ptr %buffer, i64 4
  %left = call i32 @llvm.objectsize.i32.p0(ptr %inside, i1 false, i1 false, i1 false)
  ret i32 %left
}
