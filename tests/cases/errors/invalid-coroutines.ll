; error: 5:3 `llvm.coro.suspend` requires a call of `llvm.coro.begin`
; error: 11:3 `llvm.coro.begin` must dominate this instruction
; error: 19:3 cannot be live across a suspend point
define void @without_begin() presplitcoroutine {
  %result = call i8 @llvm.coro.suspend(token none, i1 false)
  ret void
}

define void @suspend_before_begin(ptr %memory) presplitcoroutine {
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %result = call i8 @llvm.coro.suspend(token none, i1 false)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  ret void
}

define void @dynamic_alloca(ptr %memory, i32 %size) presplitcoroutine {
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %buffer = alloca i8, i32 %size
  %result = call i8 @llvm.coro.suspend(token none, i1 false)
  store volatile i8 %result, ptr %buffer
  call void @llvm.coro.end(ptr %frame, i1 false, token none)
  ret void
}
