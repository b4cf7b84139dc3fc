; run: exit 4
; Each call copies 2 MiB of arguments to a temporary. One stack slot per call would overflow the stack.
%big = type [2097152 x i8]

@source = global %big zeroinitializer
@count = global i32 0

define void @take(ptr byval(%big) %copy) noinline {
  %old = load i32, ptr @count
  %new = add i32 %old, 1
  store i32 %new, ptr @count
  ret void
}

define i32 @main() {
  call void @take(ptr byval(%big) @source)
  call void @take(ptr byval(%big) @source)
  call void @take(ptr byval(%big) @source)
  call void @take(ptr byval(%big) @source)
  %count = load i32, ptr @count
  ret i32 %count
}
