; target: x86_64
; run: exit 42
define void @only_assembled() "target-features"="+avx" {
  call void asm sideeffect inteldialect "{vex}vpor xmm0, xmm0, xmm0", "~{xmm0}"()
  ret void
}

define i32 @main() {
  %sum = call i32 asm inteldialect "mov eax, 0FF1bh\0Amov ah, 0h\0Aadd eax, 101b\0Aadd eax, 0Ah", "={eax},~{flags}"()
  ret i32 %sum
}
