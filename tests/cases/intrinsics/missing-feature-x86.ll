; target: x86_64
; error: 4:3 needs the CPU feature `bmi2`
define void @f(i64 %n) {
  %r = call i64 @llvm.x86.bmi.pdep.64(i64 %n, i64 5)
  ret void
}
