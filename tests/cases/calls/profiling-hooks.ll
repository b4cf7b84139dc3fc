; run: exit 8
; compare-with-llc: output
@format = constant [7 x i8] c"%c %d\0A\00"

define void @report(i32 %kind, i1 %is_right) noinline {
  %flag = zext i1 %is_right to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %kind, i32 %flag)
  ret void
}

define void @__cyg_profile_func_enter(ptr %function, ptr %caller) {
  %is_right = icmp eq ptr %function, @traced
  call void @report(i32 60, i1 %is_right)
  ret void
}

define void @__cyg_profile_func_exit(ptr %function, ptr %caller) {
  %is_right = icmp eq ptr %function, @traced
  call void @report(i32 62, i1 %is_right)
  ret void
}

define void @__mcount() {
  call void @report(i32 35, i1 true)
  ret void
}

define double @counted(double %x) noinline "instrument-function-entry-inlined"="__mcount" {
  %twice = fadd double %x, %x
  ret double %twice
}

define double @traced(double %x) noinline #0 {
  %result = tail call double @counted(double %x)
  ret double %result
}

define i32 @main() {
  %result = call double @traced(double 4.0)
  %status = fptosi double %result to i32
  ret i32 %status
}

declare i32 @printf(ptr, ...)

attributes #0 = { "instrument-function-entry-inlined"="__cyg_profile_func_enter" "instrument-function-exit-inlined"="__cyg_profile_func_exit" }
