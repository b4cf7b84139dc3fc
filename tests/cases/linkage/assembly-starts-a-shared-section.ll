; run: exit 4
; compare-with-llc: symbols
module asm ".pushsection table, \22aw\22, %progbits"
module asm ".balign 4"
module asm ".globl start, tail"
module asm "start: .long 0"
module asm ".popsection"
module asm ".set tail, entries + 8"
module asm ".size tail, 4"

@start = external global i32
@entries = global [3 x i32] [i32 4, i32 5, i32 6], section "table", align 4

define i32 @main() {
  %status = load volatile i32, ptr getelementptr (i32, ptr @start, i64 1)
  ret i32 %status
}
