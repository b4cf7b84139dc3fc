; run: exit 133
; target: aarch64
; stdout: 21
@format = constant [4 x i8] c"%d\0A\00"

; The execution order of the blocks differs from their source order.
define i32 @triple_of_seven() naked {
  call void asm sideeffect "mov w0, #7", ""()
  br label %first
second:
  call void asm sideeffect "ret", ""()
  call void @llvm.trap()
  unreachable
first:
  call void asm sideeffect "add w0, w0, w0, lsl #1", ""()
  br label %second
}

define void @falls_into_its_trap() naked {
  call void asm sideeffect "nop", ""()
  call void @llvm.trap()
  ret void
}

define i32 @main() {
  %value = call i32 @triple_of_seven()
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  call i32 @fflush(ptr null)
  call void @falls_into_its_trap()
  ret i32 0
}

declare i32 @printf(ptr, ...)
declare i32 @fflush(ptr)
