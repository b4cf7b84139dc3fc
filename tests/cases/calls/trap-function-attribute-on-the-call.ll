; run: exit 201
declare void @llvm.ubsantrap(i8)

define i32 @main() {
  call void @llvm.ubsantrap(i8 201) "trap-func-name"="exit"
  unreachable
}
