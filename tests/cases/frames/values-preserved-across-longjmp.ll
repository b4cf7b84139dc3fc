; run: exit 36
; Values live after the second `setjmp` return are dead after the first, so their spill slots must not be reused.
@buffer = global [64 x i64] zeroinitializer, align 16
@inputs = global <8 x i64> <i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8>
@others = global <8 x i64> splat (i64 100)
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)
declare i32 @getpid()

define i32 @main() {
  %inputs = load volatile <8 x i64>, ptr @inputs
  %returned = call i32 @_setjmp(ptr @buffer)
  %is.second = icmp ne i32 %returned, 0
  br i1 %is.second, label %second, label %first
second:
  %sum = call i64 @llvm.vector.reduce.add(<8 x i64> %inputs)
  %status = trunc i64 %sum to i32
  ret i32 %status
first:
  %others = load volatile <8 x i64>, ptr @others
  call i32 @getpid()
  store volatile <8 x i64> %others, ptr @others
  call void @longjmp(ptr @buffer, i32 1)
  unreachable
}
