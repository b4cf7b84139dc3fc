; run: exit 5
; compare-with-llc: symbols
declare i32 @other_name()

define i32 @five() {
  ret i32 5
}

define i32 @main() {
  call void asm sideeffect ".globl other_name\0A.set other_name, five\0A.weak five", ""()
  %status = call i32 @other_name()
  ret i32 %status
}
