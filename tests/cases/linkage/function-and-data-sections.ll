; flags: -data-sections -function-sections
; compare-with-llc: symbols
@zero = global i64 0
@data = internal global i32 1
@pointer = constant ptr @function
@string = unnamed_addr constant [3 x i8] c"hi\00"
@thread = thread_local global i32 1

define void @function() {
  ret void
}

define void @rare() cold {
  ret void
}

define void @frequent() hot {
  ret void
}

@llvm.compiler.used = appending global [1 x ptr] [ptr @data], section "llvm.metadata"
