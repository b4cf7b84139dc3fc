; The returned-continuation ABIs, with frames that fit in the buffer and frames that are allocated.

@format = private constant [4 x i8] c"%d\0A\00"

declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)
declare void @free(ptr)
declare { ptr, i32 } @counter_prototype(ptr, i1)
declare i32 @once_prototype(ptr, i32)

define void @print(i32 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret void
}

define ptr @allocate(i64 %size) {
  call void @print(i32 -1)
  %memory = call ptr @malloc(i64 %size)
  ret ptr %memory
}

define void @deallocate(ptr %memory) {
  call void @print(i32 -2)
  call void @free(ptr %memory)
  ret void
}

define { ptr, i32 } @count(ptr %buffer, i32 %start, i32 %step, i32 %limit) presplitcoroutine {
entry:
  %id = call token @llvm.coro.id.retcon(i32 8, i32 8, ptr %buffer, ptr @counter_prototype, ptr @allocate, ptr @deallocate)
  %frame = call ptr @llvm.coro.begin(token %id, ptr null)
  br label %loop
loop:
  %value = phi i32 [ %start, %entry ], [ %next, %resume ]
  %stops = call i1 (...) @llvm.coro.suspend.retcon.i1(i32 %value)
  br i1 %stops, label %end, label %resume
resume:
  %next = add i32 %value, %step
  %continues = icmp slt i32 %next, %limit
  br i1 %continues, label %loop, label %end
end:
  call void @llvm.coro.end(ptr %frame, i1 false, token none)
  unreachable
}

define { ptr, i32 } @yield_once(ptr %buffer, i32 %value) presplitcoroutine {
  %id = call token @llvm.coro.id.retcon.once(i32 8, i32 8, ptr %buffer, ptr @once_prototype, ptr @allocate, ptr @deallocate)
  %frame = call ptr @llvm.coro.begin(token %id, ptr null)
  %argument = call i32 (...) @llvm.coro.suspend.retcon.i32(i32 %value)
  %sum = add i32 %value, %argument
  %results = call token (...) @llvm.coro.end.results(i32 %sum)
  call void @llvm.coro.end(ptr %frame, i1 false, token %results)
  unreachable
}

define i32 @main() {
entry:
  %buffer = alloca i64
  %first = call { ptr, i32 } @count(ptr %buffer, i32 3, i32 4, i32 20)
  br label %loop
loop:
  %state = phi { ptr, i32 } [ %first, %entry ], [ %next, %resume ]
  %continuation = extractvalue { ptr, i32 } %state, 0
  %is_done = icmp eq ptr %continuation, null
  br i1 %is_done, label %once, label %resume
resume:
  %value = extractvalue { ptr, i32 } %state, 1
  call void @print(i32 %value)
  %next = call { ptr, i32 } %continuation(ptr %buffer, i1 false)
  br label %loop
once:
  %suspended = call { ptr, i32 } @yield_once(ptr %buffer, i32 40)
  %finish = extractvalue { ptr, i32 } %suspended, 0
  %result = call i32 %finish(ptr %buffer, i32 2)
  call void @print(i32 %result)
  ret i32 0
}
