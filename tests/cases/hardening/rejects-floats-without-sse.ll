; error: 3:15 -sse2
; target: x86_64
define double @kernel(double %x) "target-features"="-sse" {
  ret double %x
}
