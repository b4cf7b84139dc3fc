; run: exit 0
; With 64 KiB in each frame, this recursion would overflow the stack.
define void @recurse(i32 %depth) noinline {
entry:
  %is_last = icmp eq i32 %depth, 0
  br i1 %is_last, label %last, label %deeper
last:
  %buffer = alloca [65536 x i8]
  store volatile i8 1, ptr %buffer
  ret void
deeper:
  %next = sub i32 %depth, 1
  notail call void @recurse(i32 %next)
  fence seq_cst
  ret void
}

define i32 @main() {
  call void @recurse(i32 20000)
  ret i32 0
}
