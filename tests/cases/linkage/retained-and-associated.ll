; compare-with-llc: symbols
@kept = internal global i32 1
@kept_in_section = internal global i32 2, section "own"
@beside = internal global i32 3, section "own"
@compiler_only = internal global i32 4
@follower = global i32 5, section "followers", !associated !{ptr @kept}
@llvm.used = appending global [2 x ptr] [ptr @kept, ptr @kept_in_section], section "llvm.metadata"
@llvm.compiler.used = appending global [1 x ptr] [ptr @compiler_only], section "llvm.metadata"
