; Each function is defined with an operation for which llc calls another function, or none.
; run: exit 12
@input = global i64 3

define hidden fp128 @__floattitf(i128 %value) noinline {
  %low = trunc i128 %value to i64
  %result = sitofp i64 %low to fp128
  ret fp128 %result
}

define hidden i128 @__fixtfti(fp128 %value) noinline {
  %low = fptosi fp128 %value to i64
  %result = sext i64 %low to i128
  ret i128 %result
}

define hidden ptr @memmove(ptr %destination, ptr %source, i64 %size) noinline {
  call void @llvm.memmove(ptr %destination, ptr %source, i64 %size, i1 false)
  ret ptr %destination
}

define hidden double @cos(double %angle) noinline {
  %pair = call { double, double } @llvm.sincos(double %angle)
  %cosine = extractvalue { double, double } %pair, 1
  ret double %cosine
}

define hidden double @__powidf2(double %base, i32 %exponent) noinline {
  %square = call double @llvm.powi(double %base, i32 2)
  ret double %square
}

define i32 @main() {
  %copy = alloca i64
  call ptr @memmove(ptr %copy, ptr @input, i64 8) nobuiltin
  %input = load i64, ptr %copy
  %wide = zext i64 %input to i128
  %quad = call fp128 @__floattitf(i128 %wide)
  %three = call i128 @__fixtfti(fp128 %quad)
  %one = call double @cos(double 0.0) nobuiltin
  %base = fmul double %one, 3.0
  %nine = call double @__powidf2(double %base, i32 2)
  %first = trunc i128 %three to i32
  %second = fptosi double %nine to i32
  %status = add i32 %first, %second
  ret i32 %status
}
