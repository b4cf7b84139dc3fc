; error: 5:3 may return only the output of its last inline assembly
define i64 @f() naked {
  %first = call i64 asm sideeffect "nop", "=r"()
  %second = call i64 asm sideeffect "nop", "=r"()
  ret i64 %first
}
