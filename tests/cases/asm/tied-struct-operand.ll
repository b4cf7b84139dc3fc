; run: exit 7
; Benchmarks use `asm volatile("" : "+r,m"(value) : : "memory")` as an optimisation barrier for a struct.
%triple = type { i64, i64, i64 }

@shared = global %triple { i64 1, i64 2, i64 3 }

define i32 @main() {
  %own = alloca %triple
  store i32 6, ptr %own
  call void asm sideeffect "", "=*r|m,*0,~{memory}"(ptr elementtype(%triple) %own, ptr elementtype(%triple) %own)
  call void asm sideeffect "nop", "=*m|r,*0"(ptr elementtype(%triple) %own, ptr elementtype(%triple) %own)
  call void asm sideeffect "", "=*rm,*0"(ptr elementtype(%triple) @shared, ptr elementtype(%triple) @shared)
  %six = load i32, ptr %own
  %one = load i32, ptr @shared
  %sum = add i32 %six, %one
  ret i32 %sum
}
