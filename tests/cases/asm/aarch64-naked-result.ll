; target: aarch64
; run: exit 42
define ptr @stack_top() naked noinline {
  %top = call ptr asm sideeffect "mov $0, sp", "=r"()
  ret ptr %top
}

define i32 @in_another_register() naked noinline {
  %n = call i32 asm sideeffect "mov ${0:w}, $1", "={x9},i"(i32 40)
  ret i32 %n
}

define double @doubled(double %x) naked noinline {
  %sum = call double asm sideeffect "fadd ${0:d}, d0, d0", "=w"()
  ret double %sum
}

define i32 @main() {
  %local = alloca i8
  %top = call ptr @stack_top()
  %is_below = icmp ule ptr %top, %local
  %forty = call i32 @in_another_register()
  %real = call double @doubled(double 1.0)
  %two = fptosi double %real to i32
  %sum = add i32 %forty, %two
  %status = select i1 %is_below, i32 %sum, i32 1
  ret i32 %status
}
