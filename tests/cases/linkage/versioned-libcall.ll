; compare-with-llc: symbols
; Builds for an old glibc set a symbol version for every function, including libcalls not declared in the IR.
module asm ".symver fmod, fmod@OLD"
module asm ".symver unused, unused@OLD"

define double @remainder_of(double %left, double %right) {
  %rest = frem double %left, %right
  ret double %rest
}
