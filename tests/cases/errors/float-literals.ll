; error: 7:26 overflows `half`
; error: 8:28 underflows `float`
; error: 9:24 must have 8 hexadecimal digits
; error: 10:26 is not exactly representable as `float`
; error: 11:26 expected a floating-point number
; error: 12:26 cannot have a sign
@overflows = global half 65520.0
@underflows = global float 1.0e-60
@digits = global float f0x3F80
@inexact = global float  0x3FB999999999999A
@payload = global double +snan
@negated = global double -0x3FF0000000000000
