; error: 6:9 expected a type
; error: 7:22 undefined type name `%missing`
; error: 8:20 expected a constant
; help: `external`

declare int @first()
declare void @second(%missing)
@third = global i32, align 4
