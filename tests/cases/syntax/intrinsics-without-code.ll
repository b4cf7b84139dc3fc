; run: exit 42
%pair = type { i32, i32 }

@pair = global %pair { i32 0, i32 42 }

declare i32 @__gcc_personality_v0(...)

define i32 @main() personality ptr @__gcc_personality_v0 {
entry:
  %frozen = call ptr @llvm.invariant.start.p0(i64 8, ptr @pair)
  %same = call ptr @llvm.launder.invariant.group.p0(ptr @pair)
  %field = call ptr @llvm.preserve.struct.access.index.p0.p0(ptr elementtype(%pair) %same, i32 1, i32 1)
  call void @llvm.assume(i1 true) [ "align"(ptr %field, i64 4) ]
  %value = load i32, ptr %field
  %expected = call i32 @llvm.expect.with.probability.i32(i32 %value, i32 0, double 0.5)
  call void @llvm.invariant.end.p0(ptr %frozen, i64 8, ptr @pair)
  invoke void @llvm.donothing() to label %done unwind label %never
done:
  ret i32 %expected
never:
  %status = phi i32 [ 1, %entry ]
  %exception = landingpad { ptr, i32 } cleanup
  ret i32 %status
}
