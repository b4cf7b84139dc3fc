; error: 3:3 needs `gc "shadow-stack"`
define void @f(i64 %n) gc "coreclr" {
  call void @llvm.gcroot(ptr null, ptr null)
  ret void
}
