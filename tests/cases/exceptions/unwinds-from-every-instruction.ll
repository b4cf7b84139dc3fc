; run: exit 0
; target: x86_64
; link: single-step.c
@cell = global i64 3
@extended = global x86_fp80 0xK3FFF8000000000000000

define i64 @leaf(i64 %x) noinline {
  %y = add i64 %x, 1
  ret i64 %y
}

define i64 @saves_then_jumps() noinline {
  %kept = load volatile i64, ptr @cell
  %first = call i64 @leaf(i64 %kept)
  %second = call i64 @leaf(i64 %first)
  %partial = add i64 %first, %kept
  %sum = add i64 %partial, %second
  %result = tail call i64 @leaf(i64 %sum)
  ret i64 %result
}

define x86_fp80 @grows(i64 %size, ...) noinline {
  %buffer = alloca i64, i64 %size
  store volatile i64 1, ptr %buffer
  %extended = load volatile x86_fp80, ptr @extended
  %twice = fadd x86_fp80 %extended, %extended
  ret x86_fp80 %twice
}

define void @variadic(...) noinline {
  store volatile i64 2, ptr @cell
  ret void
}

define void @subject() {
  %size = call i64 @saves_then_jumps()
  %twice = call x86_fp80 (i64, ...) @grows(i64 %size, double 1.0)
  call void (...) @variadic(double 1.0)
  store volatile x86_fp80 %twice, ptr @extended
  store volatile i64 %size, ptr @cell
  ret void
}
