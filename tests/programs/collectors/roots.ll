; Each collection adds 1 to each root, so the exit code is 24.
declare void @llvm.gcroot(ptr, ptr)
declare void @collect()

define i32 @main() gc "ocaml" {
  %first = alloca ptr
  %second = alloca ptr
  call void @llvm.gcroot(ptr %first, ptr null)
  call void @llvm.gcroot(ptr %second, ptr null)
  store ptr inttoptr (i64 20 to ptr), ptr %second
  call void @collect()
  call void @collect()
  %first.value = load i32, ptr %first
  %second.value = load i32, ptr %second
  %sum = add i32 %first.value, %second.value
  ret i32 %sum
}
