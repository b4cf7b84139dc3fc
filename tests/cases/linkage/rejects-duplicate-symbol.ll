; error: 3:1 the symbol `name` is defined twice
@name = global i32 1
@"\01name" = global i32 2
