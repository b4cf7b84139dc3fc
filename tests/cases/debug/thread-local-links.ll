; run: exit 7
; flags: -g
@count = thread_local global i32 7

define i32 @main() {
  %count = load i32, ptr @count
  ret i32 %count
}
