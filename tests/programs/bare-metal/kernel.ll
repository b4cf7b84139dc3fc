; The target-independent part of a kernel. Floating-point and vector instructions trap, and on AArch64 so do misaligned
; accesses.
@source = internal global [64 x i8] c"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+/", align 8
@destination = internal global [64 x i8] zeroinitializer, align 8
@operand = internal global double 2.0
@addition = internal global ptr @add_in_software

; Returns 42 if each check passes.
define dso_local i32 @kernel_main() {
  %from = getelementptr i8, ptr @source, i64 1
  %to = getelementptr i8, ptr @destination, i64 3
  call void @copy_unaligned(ptr %to, ptr %from)
  %word = call i64 @load_unaligned(ptr %to)
  %is_copied = icmp eq i64 %word, u0x3837363534333231

  %operand = load volatile double, ptr @operand
  %add = load volatile ptr, ptr @addition
  %sum = call double %add(double %operand)
  %bits = bitcast double %sum to i64
  %is_added = icmp eq i64 %bits, u0x4010000000000000

  %is_preserved = call i1 @raise_interrupt()
  %is_computed = and i1 %is_copied, %is_added
  %has_passed = and i1 %is_computed, %is_preserved
  %status = select i1 %has_passed, i32 42, i32 2
  ret i32 %status
}

define dso_local void @copy_unaligned(ptr %to, ptr %from) noinline {
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %to, ptr %from, i64 32, i1 false)
  ret void
}

define dso_local i64 @load_unaligned(ptr %address) noinline {
  %word = load i64, ptr %address, align 1
  ret i64 %word
}

define internal double @add_in_software(double %operand) {
  %sum = fadd double %operand, %operand
  ret double %sum
}

; Correct only for equal operands, whose sum has the next exponent.
define dso_local i64 @__adddf3(i64 %first, i64 %second) noinline {
  %sum = add i64 %second, u0x0010000000000000
  ret i64 %sum
}

declare dso_local i1 @raise_interrupt()
