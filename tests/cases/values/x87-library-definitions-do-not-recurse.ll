; run: exit 4
; target: x86_64
@input = global i64 u0xc000000000000000

define hidden x86_fp80 @__floatuntixf(i128 %value) noinline {
  %low = trunc i128 %value to i64
  %result = uitofp i64 %low to x86_fp80
  ret x86_fp80 %result
}

define hidden i128 @__fixunsxfti(x86_fp80 %value) noinline {
  %low = fptoui x86_fp80 %value to i64
  %result = zext i64 %low to i128
  ret i128 %result
}

define hidden i64 @llrintl(x86_fp80 %value) noinline {
  %result = call i64 @llvm.llrint(x86_fp80 %value)
  ret i64 %result
}

define i32 @main() {
  %input = load volatile i64, ptr @input
  %wide = zext i64 %input to i128
  %float = call x86_fp80 @__floatuntixf(i128 %wide)
  %result = call i128 @__fixunsxfti(x86_fp80 %float)
  %is.equal = icmp eq i128 %result, %wide
  %argument = select i1 %is.equal, x86_fp80 0xK4000E000000000000000, x86_fp80 0xK00000000000000000000
  %rounded = call i64 @llrintl(x86_fp80 %argument) nobuiltin
  %status = trunc i64 %rounded to i32
  ret i32 %status
}
