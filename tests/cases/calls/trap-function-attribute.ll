; run: exit 200
define i32 @main() {
  call void @llvm.ubsantrap(i8 200) #0
  unreachable
}

attributes #0 = { "trap-func-name"="exit" }
