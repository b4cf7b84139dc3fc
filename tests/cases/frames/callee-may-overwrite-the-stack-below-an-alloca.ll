; run: exit 36
; As libffi does, the callee zeroes the memory between its caller's stack pointer and the `alloca`.
@values = global <36 x i64> splat (i64 1)

define void @overwrite_below(ptr %area) noinline {
  %top = ptrtoint ptr %area to i64
  %frame = call ptr @llvm.frameaddress(i32 0)
  %start = getelementptr i8, ptr %frame, i64 16
  %low = ptrtoint ptr %start to i64
  %size = sub i64 %top, %low
  call void @llvm.memset.p0.i64(ptr %start, i8 0, i64 %size, i1 true)
  ret void
}

define i32 @main(i32 %count) {
  %area = alloca i8, i32 %count
  %live = load volatile <36 x i64>, ptr @values
  call void @overwrite_below(ptr %area)
  %sum = call i64 @llvm.vector.reduce.add.v36i64(<36 x i64> %live)
  %status = trunc i64 %sum to i32
  ret i32 %status
}
