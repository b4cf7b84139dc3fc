; error: 10:11 undefined value `%cuont`
; error: 14:12 undefined block `%exti`
; error: 20:13 undefined global `@calee`
; error: 26:3 redefinition of `%slot`
; error: 31:3 expected local number 2 or higher
; error: 36:3 without a result cannot have a name
declare void @callee()

define i32 @misspelt_value(i32 %count) {
  ret i32 %cuont
}

define void @misspelt_block() {
  br label %exti
exit:
  ret void
}

define void @misspelt_global() {
  call void @calee()
  ret void
}

define void @defined_twice() {
  %slot = alloca i8
  %slot = alloca i8
  ret void
}

define void @number_taken_by_the_entry_block(i32) {
  %1 = alloca i8
  ret void
}

define void @named_void() {
  %nothing = call void @callee()
  ret void
}
