; error: 11:3 `<vscale x 4 x i32>` is not supported
; error: 16:3 `ppc_fp128` is not supported
; error: 23:3 Windows exception handling is not supported
; error: 28:3 `llvm.coro.end.async` is not supported
; error: 33:18 the width of a vector in bits is limited
; error: 38:18 the width of an integer in bits is limited
declare ppc_fp128 @unused(<vscale x 2 x i64>, x86_amx)
declare i32 @personality(...)

define void @scalable() vscale_range(2,2) {
  %slot = alloca <vscale x 4 x i32>
  ret void
}

define void @double_double(ptr %address) {
  %value = load { ppc_fp128 }, ptr %address
  ret void
}

define void @funclet() personality ptr @personality {
  ret void
pad:
  %token = cleanuppad within none []
  unreachable
}

define i1 @coroutine(ptr %handle) {
  %done = call i1 (ptr, i1, ...) @llvm.coro.end.async(ptr %handle, i1 false)
  ret i1 %done
}

define void @too_large() {
  %slot = alloca <65536 x i65536>
  ret void
}

define void @too_wide() {
  %slot = alloca i100000
  ret void
}
