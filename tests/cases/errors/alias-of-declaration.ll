; error: 3:1 must point to a definition
@elsewhere = external global i8
@alias = alias i8, ptr @elsewhere
