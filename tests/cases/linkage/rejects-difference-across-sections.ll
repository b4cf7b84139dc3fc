; error: 4:1 ELF can subtract only an address in the same section
@first = external global i8
@second = external global i8
@distance = global i64 sub (i64 ptrtoint (ptr @first to i64), i64 ptrtoint (ptr @second to i64))
