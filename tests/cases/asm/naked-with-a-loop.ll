; error: 6:3 may loop only in its assembly
define void @spin() naked {
  br label %again
again:
  call void asm sideeffect "nop", ""()
  br label %again
}
