; target: x86_64
; run: exit 9
; ir: @main excludes @increment
; ir: @main contains @define_label
; ir: @main contains @read_stack_pointer
define internal i32 @increment(i32 %value) {
  %result = call i32 asm "jmp 1f\0A1: incl ${0:k}", "=r,0,~{flags}"(i32 %value)
  ret i32 %result
}

define internal void @define_label() {
  call void asm sideeffect "nop; unique_label: nop", ""()
  ret void
}

define internal i64 @read_stack_pointer() {
  %result = call i64 asm sideeffect "mov %rsp, $0", "=r"()
  ret i64 %result
}

define i32 @main() {
  call void @define_label()
  call void @define_label()
  call i64 @read_stack_pointer()
  %first = call i32 @increment(i32 7)
  %second = call i32 @increment(i32 %first)
  ret i32 %second
}
