@used = internal constant [12 x i8] c"in llvm.used"
@associated = internal constant [13 x i8] c"is associated", section "associated", !associated !{ptr @compute_result}
@unreferenced = internal constant [17 x i8] c"is not referenced"
@llvm.used = appending global [1 x ptr] [ptr @used], section "llvm.metadata"
@llvm.compiler.used = appending global [2 x ptr] [ptr @unreferenced, ptr @associated], section "llvm.metadata"

define i32 @compute_result() {
  ret i32 1
}
