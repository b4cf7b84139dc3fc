; compare-with-llc: output
; link: -latomic
@format = private constant [19 x i8] c"%d %lx %lx %g %lx\0A\00"
@byte = global i8 3
@pair = global i128 18446744073709551615, align 16
@real = global double 1.5
@unaligned = global [3 x i64] zeroinitializer, align 8
declare i32 @printf(ptr, ...)

define i32 @main() {
  atomicrmw uinc_wrap ptr @byte, i8 3 seq_cst
  atomicrmw nand ptr @byte, i8 5 monotonic
  atomicrmw add ptr @pair, i128 2 acq_rel
  cmpxchg ptr @pair, i128 1, i128 7 seq_cst seq_cst
  atomicrmw fadd ptr @real, double 2.0 seq_cst
  %odd = getelementptr i8, ptr @unaligned, i32 3
  store atomic i64 40, ptr %odd release, align 1
  atomicrmw sub ptr %odd, i64 8 seq_cst, align 1
  %byte = load atomic i8, ptr @byte acquire, align 1
  %pair = load atomic i128, ptr @pair seq_cst, align 16
  %real = load atomic double, ptr @real unordered, align 8
  %word = load atomic i64, ptr %odd seq_cst, align 1
  %int = sext i8 %byte to i32
  %halves = bitcast i128 %pair to <2 x i64>
  %low = extractelement <2 x i64> %halves, i32 0
  %high = extractelement <2 x i64> %halves, i32 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %int, i64 %low, i64 %high, double %real, i64 %word)
  ret i32 0
}
