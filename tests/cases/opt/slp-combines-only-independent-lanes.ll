; run: exit 27
; ir: @independent contains fmul <2 x double>
; ir: @may_overlap excludes x double>
@first = global [3 x double] [double 1.0, double 0.0, double 0.0]
@second = global [2 x double] zeroinitializer

define void @independent(ptr noalias %to, ptr %from) noinline {
  %source0 = getelementptr double, ptr %from, i64 0
  %value0 = load double, ptr %source0
  %product0 = fmul double %value0, 3.0
  %destination0 = getelementptr double, ptr %to, i64 0
  store double %product0, ptr %destination0
  %source1 = getelementptr double, ptr %from, i64 1
  %value1 = load double, ptr %source1
  %product1 = fmul double %value1, 3.0
  %destination1 = getelementptr double, ptr %to, i64 1
  store double %product1, ptr %destination1
  ret void
}

define void @may_overlap(ptr %to, ptr %from) noinline {
  %source0 = getelementptr double, ptr %from, i64 0
  %value0 = load double, ptr %source0
  %product0 = fmul double %value0, 3.0
  %destination0 = getelementptr double, ptr %to, i64 0
  store double %product0, ptr %destination0
  %source1 = getelementptr double, ptr %from, i64 1
  %value1 = load double, ptr %source1
  %product1 = fmul double %value1, 3.0
  %destination1 = getelementptr double, ptr %to, i64 1
  store double %product1, ptr %destination1
  ret void
}

define i32 @main() {
  %shifted = getelementptr double, ptr @first, i64 1
  call void @may_overlap(ptr %shifted, ptr @first)
  call void @independent(ptr @second, ptr %shifted)
  %last = getelementptr double, ptr @second, i64 1
  %value = load double, ptr %last
  %status = fptosi double %value to i32
  ret i32 %status
}
