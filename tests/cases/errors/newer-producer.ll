; error: 4:3 expected an instruction
; help: from `clang version 31.0.0`, which may use newer IR
define void @main() {
  unknown_instruction
}

!llvm.ident = !{!0}
!0 = !{!"clang version 31.0.0"}
