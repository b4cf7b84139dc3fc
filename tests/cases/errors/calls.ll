; error: 11:3 has 1 parameters, but the call passes 0
; error: 16:3 unknown intrinsic `llvm.bswpa.i32`
; error: 21:3 does not match the declaration
; error: 26:3 requires a literal as argument 2
; error: 31:3 `llvm.sqrt` cannot be overloaded on `i32`
; error: 36:3 input constraints do not match
declare i32 @printf(ptr, ...)
declare i32 @llvm.ctpop.i32(i32)

define void @too_few_arguments() {
  call i32 (ptr, ...) @printf()
  ret void
}

define i32 @misspelt_intrinsic(i32 %x) {
  %swapped = call i32 @llvm.bswpa.i32(i32 %x)
  ret i32 %swapped
}

define i64 @other_than_declared(i64 %x) {
  %count = call i64 @llvm.ctpop.i32(i64 %x)
  ret i64 %count
}

define i32 @variable_immediate(i32 %x, i1 %flag) {
  %count = call i32 @llvm.ctlz.i32(i32 %x, i1 %flag)
  ret i32 %count
}

define i32 @wrong_overload(i32 %x) {
  %root = call i32 @llvm.sqrt.i32(i32 %x)
  ret i32 %root
}

define void @asm_without_its_input() {
  call void asm "", "r"()
  ret void
}
