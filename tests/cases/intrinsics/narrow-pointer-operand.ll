; target: x86_64
; link: -no-pie
; run: exit 7
target datalayout = "e-p271:32:32"

@list = global [3 x i64] zeroinitializer

define i32 @first(i32 %count, ...) noinline {
  %narrow = addrspacecast ptr @list to ptr addrspace(271)
  call void @llvm.va_start.p271(ptr addrspace(271) %narrow)
  %first = va_arg ptr addrspace(271) %narrow, i32
  ret i32 %first
}

define i32 @main() {
  %status = call i32 (i32, ...) @first(i32 1, i32 7)
  ret i32 %status
}

declare void @llvm.va_start.p271(ptr addrspace(271))
