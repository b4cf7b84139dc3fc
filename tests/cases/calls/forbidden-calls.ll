; warning: 6:3 call of @discouraged, which is marked "dontcall-warn"
; error: 11:3 call of @forbidden, which is marked "dontcall-error": index out of range
declare void @discouraged() "dontcall-warn"
declare void @forbidden() "dontcall-error"="index out of range"
define void @warns() {
  call void @discouraged()
  ret void
}

define void @fails() {
  call void @forbidden()
  ret void
}
