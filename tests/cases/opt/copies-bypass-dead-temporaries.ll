; run: exit 3
; ir: @forwarded excludes alloca
; ir: @source_changes contains alloca
; ir: @overwrites excludes store i8 7
; ir: @overwrites contains store i8 8
@first = global [200 x i8] zeroinitializer
@second = global [200 x i8] zeroinitializer

define void @forwarded(ptr %to, ptr %from) noinline {
  %temporary = alloca [200 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %temporary, ptr %from, i64 200, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %temporary, i64 200, i1 false)
  ret void
}

define void @source_changes(ptr %to, ptr %from) noinline {
  %temporary = alloca [200 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %temporary, ptr %from, i64 200, i1 false)
  store i8 2, ptr %from
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %temporary, i64 200, i1 false)
  ret void
}

define i8 @overwrites(ptr %to, ptr %from) noinline {
  store i8 7, ptr %to
  store i8 8, ptr %to
  %value = load i8, ptr %from
  store i8 1, ptr %to
  ret i8 %value
}

define i32 @main() {
  %eight = call i8 @overwrites(ptr @first, ptr @first)
  call void @source_changes(ptr @second, ptr @first)
  %one = load i8, ptr @second
  call void @forwarded(ptr @second, ptr @first)
  %two = load i8, ptr @second
  %sum = add i8 %one, %two
  %difference = sub i8 %eight, 8
  %result = or i8 %sum, %difference
  %status = zext i8 %result to i32
  ret i32 %status
}
