; run: exit 0
; Cranelift would fold the load into `cmpps` or `cmppd`, which require 16-byte alignment.
@bytes = global [32 x i8] zeroinitializer, align 16

define i1 @floats(ptr %address, <4 x float> %known) noinline {
  %loaded = load <4 x float>, ptr %address, align 4
  %lanes = fcmp une <4 x float> %known, %loaded
  %any = call i1 @llvm.vector.reduce.or(<4 x i1> %lanes)
  ret i1 %any
}

define i1 @doubles(ptr %address, <2 x double> %known) noinline {
  %loaded = load <2 x double>, ptr %address, align 8
  %lanes = fcmp ogt <2 x double> %loaded, %known
  %any = call i1 @llvm.vector.reduce.or(<2 x i1> %lanes)
  ret i1 %any
}

define i32 @main() {
  %address = getelementptr i8, ptr @bytes, i64 8
  %first = call i1 @floats(ptr %address, <4 x float> zeroinitializer)
  %second = call i1 @doubles(ptr %address, <2 x double> zeroinitializer)
  %either = or i1 %first, %second
  %status = zext i1 %either to i32
  ret i32 %status
}
