; run: exit 0
; remark: in @recursive: @buffered was not inlined: its allocas would make the caller's frame too large
; remark: in @main: @buffered was inlined
; remark: in @main: @recursive was not inlined: it is recursive
; ir: @recursive excludes alloca
define internal void @buffered() {
  %buffer = alloca [400 x i8]
  store volatile i8 0, ptr %buffer
  ret void
}

define internal void @recursive(i32 %depth) {
  %is_done = icmp eq i32 %depth, 0
  br i1 %is_done, label %done, label %descend
descend:
  %next = sub i32 %depth, 1
  call void @recursive(i32 %next)
  call void @buffered()
  br label %done
done:
  ret void
}

define i32 @main(i32 %count) {
  call void @buffered()
  call void @recursive(i32 %count)
  ret i32 0
}
