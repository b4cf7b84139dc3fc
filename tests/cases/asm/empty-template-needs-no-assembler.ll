; run: exit 42
; flags: --assembler=/nonexistent
define i32 @main() {
  %slot = alloca i16
  call void asm sideeffect "", "~{memory}"()
  call void asm sideeffect "/* $0 */", "r,imr,~{memory}"(ptr %slot, double 1.0)
  %forty = call i32 asm "// nothing\0A", "=r,0"(i32 40)
  call void asm "", "=*imr,0"(ptr elementtype(i16) %slot, i16 1)
  %one = load i16, ptr %slot
  %bits = call i32 asm "", "=r,0"(float 0x36A0000000000000)
  %wide = zext i16 %one to i32
  %sum = add i32 %forty, %wide
  %status = add i32 %sum, %bits
  callbr void asm sideeffect "", "!i"() to label %next [label %never]
next:
  ret i32 %status
never:
  ret i32 1
}
