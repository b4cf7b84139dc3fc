; compare-with-llc: symbols
@pair = global [2 x i32] [i32 1, i32 2]
@private = private global [4 x i16] [i16 1, i16 2, i16 3, i16 4]
@thread = thread_local global i32 1
@of_alias = weak alias i32, ptr @second
@second = alias i32, getelementptr (i8, ptr @pair, i64 4)
@of_private = hidden alias i16, ptr @private
@of_thread = thread_local alias i32, ptr @thread
@as_function = alias void (), ptr @pair
@absolute = alias i8, inttoptr (i64 42 to ptr)
