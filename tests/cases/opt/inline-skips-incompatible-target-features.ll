; run: exit 0
; target: x86_64
; Without its target features, each callee's operation would be lowered to a libcall, which traps in this test.
@cell = global i128 0, align 16
@number = global double 2.5

define void @__atomic_compare_exchange() {
  call void @llvm.trap()
  unreachable
}

define double @floor(double %value) noinline {
  call void @llvm.trap()
  unreachable
}

define internal void @swap() "target-features"="+cx16" {
  atomicrmw xchg ptr @cell, i128 1 seq_cst, align 16
  ret void
}

define internal double @round_down(double %value) "target-features"="+sse4.1" {
  %result = call double @llvm.floor.f64(double %value)
  ret double %result
}

define i32 @main() {
  call void @swap()
  %value = load double, ptr @number
  %rounded = call double @round_down(double %value)
  store double %rounded, ptr @number
  ret i32 0
}
