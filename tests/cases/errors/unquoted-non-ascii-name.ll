; error: 2:5 U+00E9 is valid only in a comment or a quoted string
@café = global i8 0
