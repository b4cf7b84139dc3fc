; run: exit 7
; In an unreachable block a definition need not dominate its uses, so the operand graph may contain a cycle.
declare ptr @memcpy(ptr, ptr, i64)

; `local_unnamed_addr` classifies this function as already optimised, so it is inlined without simplification.
define i32 @seven() local_unnamed_addr {
entry:
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(i64 4, ptr %slot)
  store volatile i32 7, ptr %slot
  %result = load volatile i32, ptr %slot
  ret i32 %result
dead:
  %step = getelementptr i8, ptr %step, i64 1
  call void @llvm.lifetime.start.p0(i64 4, ptr %step)
  br label %dead
}

define i32 @main() {
entry:
  %slot = alloca i64
  %result = call i32 @seven()
  ret i32 %result
dead:
  %itself = call ptr @memcpy(ptr %itself, ptr %slot, i64 8)
  %first = call ptr @memcpy(ptr %second, ptr %itself, i64 8)
  %second = call ptr @memcpy(ptr %first, ptr %slot, i64 8)
  br label %dead
}
