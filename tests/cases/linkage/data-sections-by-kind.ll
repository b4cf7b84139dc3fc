; compare-with-llc: symbols
@zero = global i64 0
@undefined = global i32 undef
@data = global { i8, i32, i8 } { i8 1, i32 2, i8 3 }
@constant = constant i32 0
@pointer = constant ptr @data
@string = unnamed_addr constant [3 x i8] c"hi\00"
@wide_string = unnamed_addr constant [3 x i16] [i16 1, i16 256, i16 0], align 2
@long_string = unnamed_addr constant [20 x i8] c"nineteen characters\00"
@empty_string = unnamed_addr constant [1 x i8] zeroinitializer
@two_strings = unnamed_addr constant [5 x i8] c"a\00bc\00"
@mergeable = unnamed_addr constant <2 x i64> <i64 1, i64 2>
@thread_zero = thread_local global i32 0
@thread_constant = thread_local constant i32 0
@empty = global [0 x i8] zeroinitializer
@empty_local = internal global [0 x i8] zeroinitializer
@tentative = common global [0 x i8] zeroinitializer, align 16
@thread_tentative = common thread_local global i32 0
@sparse = global { i8, [100000 x i8], i8 } { i8 1, [100000 x i8] zeroinitializer, i8 2 }

@llvm.compiler.used = appending global [1 x ptr] [ptr @empty_local], section "llvm.metadata"
