; target: aarch64
; flags: -mattr=+reserve-x18
; run: exit 3
@shadow_stack = global [16 x i64] zeroinitializer

define void @clear_word(ptr %address) noinline {
  store volatile i64 0, ptr %address
  ret void
}

define i32 @clear_return_address() shadowcallstack noinline "frame-pointer"="all" {
  %address = call ptr @llvm.addressofreturnaddress.p0()
  call void @clear_word(ptr %address)
  ret i32 3
}

define i32 @main() {
  call void asm sideeffect "mov x18, $0", "r"(ptr @shadow_stack)
  %status = call i32 @clear_return_address()
  ret i32 %status
}
