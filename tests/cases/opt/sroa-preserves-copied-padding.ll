; run: exit 0
; stdout: 807060504030201
; stdout: 100f0e0d0c0b0a09
; stdout: 605040302010201
; SROA preserves bytes that only copies access, even in an `i1` field. An overlapping move loads before it stores.
@from = global [16 x i8] c"\01\02\03\04\05\06\07\08\09\0A\0B\0C\0D\0E\0F\10"
@to = global [2 x i64] zeroinitializer

define void @copy(i1 %peek) noinline {
  %first = alloca { i1, i64 }
  %second = alloca { i1, i64 }
  call void @llvm.memcpy.p0.p0.i64(ptr %first, ptr @from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 16, i1 false)
  br i1 %peek, label %rewrite, label %done
rewrite:
  %flag = getelementptr i8, ptr %second, i64 2
  store i1 true, ptr %flag
  br label %done
done:
  call void @llvm.memcpy.p0.p0.i64(ptr @to, ptr %second, i64 16, i1 false)
  %low = load volatile i64, ptr @to
  %high = load volatile i64, ptr getelementptr (i64, ptr @to, i64 1)
  call void @show(i64 %low)
  call void @show(i64 %high)
  %later = getelementptr i8, ptr %first, i64 2
  call void @llvm.memmove.p0.p0.i64(ptr %later, ptr %first, i64 10, i1 false)
  %moved = load i64, ptr %first
  call void @show(i64 %moved)
  ret void
}

define i32 @main() {
  call void @copy(i1 false)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
