; error: 7:26 this string has type `[2 x i8]`
; error: 8:25 has 3 elements, but this constant has 2
; error: 9:39 expected a constant of type `i32`, found `i64`
; error: 10:25 overflows `float`
; error: 11:26 an integer cannot have type `double`
; error: 12:1 must be initialised to zero
@short = global [3 x i8] c"hi"
@few = global [3 x i32] [i32 1, i32 2]
@mixed = global { i32, i32 } { i32 1, i64 2 }
@too_big = global float 1.0e39
@integer = global double 1
@tentative = common global i32 1
