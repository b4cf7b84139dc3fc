; run: exit 0
; A constructor entry is in the group of its key, and a private key has no symbol to use as the group signature.
@key = private global i32 1
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @clear, ptr @key }]

define internal void @clear() {
  store i32 0, ptr @key
  ret void
}

define i32 @main() {
  %status = load i32, ptr @key
  ret i32 %status
}
