; error: 3:14 redefinition of `@twice`
@twice = global i8 0
declare void @twice()
