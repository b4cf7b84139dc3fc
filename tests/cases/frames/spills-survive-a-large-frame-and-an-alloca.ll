; run: exit 74
; The frame offsets exceed every immediate field, and the allocations are overwritten while values are spilled.
@cell = global i64 3

define i32 @main() {
  %fixed = alloca [300000 x i8]
  %size = load volatile i64, ptr @cell
  %v0 = load volatile i64, ptr @cell
  %v1 = load volatile i64, ptr @cell
  %v2 = load volatile i64, ptr @cell
  %v3 = load volatile i64, ptr @cell
  %v4 = load volatile i64, ptr @cell
  %v5 = load volatile i64, ptr @cell
  %v6 = load volatile i64, ptr @cell
  %v7 = load volatile i64, ptr @cell
  %v8 = load volatile i64, ptr @cell
  %v9 = load volatile i64, ptr @cell
  %v10 = load volatile i64, ptr @cell
  %v11 = load volatile i64, ptr @cell
  %v12 = load volatile i64, ptr @cell
  %v13 = load volatile i64, ptr @cell
  %v14 = load volatile i64, ptr @cell
  %v15 = load volatile i64, ptr @cell
  %v16 = load volatile i64, ptr @cell
  %v17 = load volatile i64, ptr @cell
  %v18 = load volatile i64, ptr @cell
  %v19 = load volatile i64, ptr @cell
  %v20 = load volatile i64, ptr @cell
  %v21 = load volatile i64, ptr @cell
  %v22 = load volatile i64, ptr @cell
  %v23 = load volatile i64, ptr @cell
  %dynamic = alloca [1000 x i8], i64 %size
  call void @llvm.memset.p0.i64(ptr %fixed, i8 1, i64 300000, i1 true)
  call void @llvm.memset.p0.i64(ptr %dynamic, i8 2, i64 3000, i1 true)
  %byte = load volatile i8, ptr %dynamic
  %s0 = zext i8 %byte to i64
  %s1 = add i64 %s0, %v0
  %s2 = add i64 %s1, %v1
  %s3 = add i64 %s2, %v2
  %s4 = add i64 %s3, %v3
  %s5 = add i64 %s4, %v4
  %s6 = add i64 %s5, %v5
  %s7 = add i64 %s6, %v6
  %s8 = add i64 %s7, %v7
  %s9 = add i64 %s8, %v8
  %s10 = add i64 %s9, %v9
  %s11 = add i64 %s10, %v10
  %s12 = add i64 %s11, %v11
  %s13 = add i64 %s12, %v12
  %s14 = add i64 %s13, %v13
  %s15 = add i64 %s14, %v14
  %s16 = add i64 %s15, %v15
  %s17 = add i64 %s16, %v16
  %s18 = add i64 %s17, %v17
  %s19 = add i64 %s18, %v18
  %s20 = add i64 %s19, %v19
  %s21 = add i64 %s20, %v20
  %s22 = add i64 %s21, %v21
  %s23 = add i64 %s22, %v22
  %s24 = add i64 %s23, %v23
  %status = trunc i64 %s24 to i32
  ret i32 %status
}
