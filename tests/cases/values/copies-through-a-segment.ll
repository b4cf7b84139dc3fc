; target: x86_64
; run: exit 0
; stdout: abcd--gh
; stdout: aabcd-gh
@area = global [300 x i8] zeroinitializer
@text = constant [9 x i8] c"abcdefgh\00"

define i32 @main() {
  %line = alloca [200 x i8]
  ; arch_prctl(ARCH_SET_GS, @area)
  call i64 (i64, ...) @syscall(i64 158, i64 4097, ptr @area)
  %start = inttoptr i64 16 to ptr addrspace(256)
  %second = getelementptr i8, ptr addrspace(256) %start, i64 1
  %fifth = getelementptr i8, ptr addrspace(256) %start, i64 4
  call void @llvm.memcpy.p256.p0.i64(ptr addrspace(256) %start, ptr @text, i64 9, i1 false)
  call void @llvm.memset.p256.i64(ptr addrspace(256) %fifth, i8 45, i64 2, i1 false)
  call void @llvm.memcpy.p0.p256.i64(ptr %line, ptr addrspace(256) %start, i64 9, i1 false)
  call i32 @puts(ptr %line)
  call void @llvm.memmove.p256.p256.i64(ptr addrspace(256) %second, ptr addrspace(256) %start, i64 4, i1 false)
  %all = load [200 x i8], ptr addrspace(256) %start
  store [200 x i8] %all, ptr %line
  call i32 @puts(ptr %line)
  ret i32 0
}

declare i64 @syscall(i64, ...)
declare i32 @puts(ptr)
declare void @llvm.memcpy.p256.p0.i64(ptr addrspace(256), ptr, i64, i1)
declare void @llvm.memcpy.p0.p256.i64(ptr, ptr addrspace(256), i64, i1)
declare void @llvm.memmove.p256.p256.i64(ptr addrspace(256), ptr addrspace(256), i64, i1)
declare void @llvm.memset.p256.i64(ptr addrspace(256), i8, i64, i1)
