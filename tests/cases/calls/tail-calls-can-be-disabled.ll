; run: exit 1
; flags: -disable-tail-calls
define i1 @has_other_return_address(ptr %address) noinline {
  %own = call ptr @llvm.returnaddress(i32 0)
  %differs = icmp ne ptr %own, %address
  ret i1 %differs
}

define i1 @forward_address() noinline {
  %address = call ptr @llvm.returnaddress(i32 0)
  %differs = tail call i1 @has_other_return_address(ptr %address)
  ret i1 %differs
}

define i32 @main() {
  %differs = call i1 @forward_address()
  %status = zext i1 %differs to i32
  ret i32 %status
}
