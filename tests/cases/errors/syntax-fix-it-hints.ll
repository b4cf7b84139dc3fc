; error: 25:8 found `div`
; help: `sdiv`, `udiv` or `fdiv`
; error: 29:13 expected a comparison
; help: write `slt` or `ult`
; error: 33:13 expected a comparison
; help: write `oeq` or `ueq`
; error: 37:20 expected a value
; help: share one type annotation
; error: 41:8 expected an instruction
; help: no instruction copies
; error: 45:12 expected the name of a block
; help: starts with `%`
; error: 50:12 expected an instruction
; help: a comment starts with `;`
; error: 54:1 expected a type
; help: `ret void`
; error: 56:7 expected a type
; help: type before it
; error: 59:15 found `int`
; help: `i32`
; error: 64:3 redefinition of `%a`
; help: an SSA value is assigned once

define i32 @divide(i32 %a) {
  %b = div i32 %a, 2
  ret i32 %b
}
define i1 @less(i32 %a) {
  %b = icmp lt i32 %a, 2
  ret i1 %b
}
define i1 @equal(float %a) {
  %b = fcmp eq float %a, 2.0
  ret i1 %b
}
define i32 @typed_twice(i32 %a) {
  %b = add i32 %a, i32 2
  ret i32 %b
}
define i32 @copy(i32 %a) {
  %b = %a
  ret i32 %b
}
define void @bare_name() {
  br label done
done:
  ret void
}
define void @comment() {
  ret void // the end
}
define void @bare_return() {
  ret
}
define i32 @untyped() {
  ret 0
}
define void @type_of_c() {
  %a = alloca int
  ret void
}
define void @assignment() {
  %a = add i32 1, 2
  %a = add i32 %a, 2
  ret void
}
