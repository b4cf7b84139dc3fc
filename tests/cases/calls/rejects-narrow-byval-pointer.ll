; target: x86_64
; error: 5:13 pointer must have 64 bits
target datalayout = "e-p270:32:32"

define void @take(ptr addrspace(270) byval(i64) %copy) {
  ret void
}
