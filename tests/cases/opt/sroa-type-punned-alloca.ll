; run: exit 0
; stdout: 1122aabb55667788
; stdout: 3344
; stdout: 3ff0000000000000
; stdout: 7f7f7f7f
; The partitions of an alloca are loaded and stored with widths and types that differ from the partition types.
define void @overwrite_middle(i64 %word, i16 %half) noinline {
  %slot = alloca [16 x i8], align 8
  store i64 %word, ptr %slot
  %middle = getelementptr i8, ptr %slot, i64 4
  %old = load i16, ptr %middle
  store i16 %half, ptr %middle
  %new = load i64, ptr %slot
  call void @show(i64 %new)
  %wide = zext i16 %old to i64
  call void @show(i64 %wide)
  %second = getelementptr i8, ptr %slot, i64 8
  store double 1.0, ptr %second
  %pointer = load ptr, ptr %second
  %bits = ptrtoint ptr %pointer to i64
  call void @show(i64 %bits)
  call void @llvm.memset.p0.i64(ptr %middle, i8 127, i64 8, i1 false)
  %filled = load i32, ptr %second
  %shown = zext i32 %filled to i64
  call void @show(i64 %shown)
  ret void
}

define i32 @main() {
  call void @overwrite_middle(i64 u0x1122334455667788, i16 u0xaabb)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
