; error: 2:1 aliases cannot form a cycle
@first = alias i8, ptr @second
@second = alias i8, ptr getelementptr (i8, ptr @first, i64 1)
