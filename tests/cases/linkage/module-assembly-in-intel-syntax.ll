; The module assembly has the form that rustc emits for `global_asm!`.
; target: x86_64
; run: exit 5
module asm ".intel_syntax"
module asm "five:"
module asm "  mov eax, dword ptr [rip + number]"
module asm "  ret // to the caller"
module asm ".att_syntax"

@number = internal constant i32 5

declare i32 @five()

define i32 @main() {
  %five = call i32 @five()
  ret i32 %five
}
