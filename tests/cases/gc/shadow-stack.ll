; run: exit 20
; link: chain.cpp
; stdout: named=7 root=0 root=5 .
; stdout: root=10 .
; stdout: .
; compare-with-llc: output
@name = constant [6 x i8] c"named\00"

declare void @collect()
declare void @fail()
declare void @guard(ptr)

define void @inner() gc "shadow-stack" {
  %unset = alloca ptr
  %named = alloca ptr
  call void @llvm.gcroot(ptr %unset, ptr null)
  call void @llvm.gcroot(ptr %named, ptr @name)
  call void @llvm.gcwrite(ptr inttoptr (i64 7 to ptr), ptr null, ptr %named)
  call void @collect()
  call void @fail()
  ret void
}

define i32 @outer() gc "shadow-stack" {
  %root = alloca ptr
  call void @llvm.gcroot(ptr %root, ptr null)
  store ptr inttoptr (i64 5 to ptr), ptr %root
  call void @guard(ptr @inner)
  call void @collect()
  %moved = call ptr @llvm.gcread(ptr null, ptr %root)
  %status = ptrtoint ptr %moved to i32
  ret i32 %status
}

define i32 @main() {
  %status = call i32 @outer()
  call void @collect()
  ret i32 %status
}
