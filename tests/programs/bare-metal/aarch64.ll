@syndrome = internal global i64 0

; The vector table saves only the link register.
define dso_local preserve_mostcc void @handle_exception() {
  %syndrome = call i64 asm sideeffect "mrs $0, esr_el1", "=r"()
  call void @record_syndrome(i64 %syndrome)
  ret void
}

define dso_local void @record_syndrome(i64 %syndrome) noinline {
  store volatile i64 %syndrome, ptr @syndrome
  call void asm sideeffect "mov x9, xzr", "~{x9}"()
  ret void
}

define dso_local i1 @raise_interrupt() {
  %x9 = call i64 asm sideeffect "svc #5", "={x9},0,~{memory},~{x0},~{x1},~{x2},~{x3},~{x4},~{x5},~{x6},~{x7},~{x8},~{x16},~{x17},~{x18}"(i64 7)
  %syndrome = load volatile i64, ptr @syndrome
  %sum = add i64 %syndrome, %x9
  %is_expected = icmp eq i64 %sum, u0x5600000c
  ret i1 %is_expected
}
