; run: exit 129
; link: maps.c
; link: -no-pie
; stdout: id 1: 3 8 8 16
; stdout: id 2: 116 116
module asm ".globl __LLVM_StackMaps"

declare i32 @collect(i32)
declare i32 @__gcc_personality_v0(...)

define i32 @fixed(ptr addrspace(1) %base, i64 %state) gc "statepoint-example" {
  %derived = getelementptr i8, ptr addrspace(1) %base, i64 8
  %token = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0, ptr elementtype(i32 (i32)) @collect, i32 1, i32 0, i32 12, i32 0, i32 0) ["deopt"(i32 3, i64 %state), "gc-live"(ptr addrspace(1) %base, ptr addrspace(1) %derived)]
  %result = call i32 @llvm.experimental.gc.result.i32(token %token)
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 1)
  %address = call i32 @growing(ptr addrspace(1) %moved, i32 %result)
  %status = sub i32 %address, 87
  ret i32 %status
}

define i32 @growing(ptr addrspace(1) %object, i32 %size) noinline gc "statepoint-example" personality ptr @__gcc_personality_v0 {
  %buffer = alloca i8, i32 %size
  store volatile i8 0, ptr %buffer
  %token = invoke token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 2, i32 0, ptr elementtype(i32 (i32)) @collect, i32 1, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %object)] to label %normal unwind label %unwinding
normal:
  %moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %token, i32 0, i32 0)
  %address = ptrtoint ptr addrspace(1) %moved to i32
  ret i32 %address
unwinding:
  %pad = landingpad token cleanup
  %caught = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %pad, i32 0, i32 0)
  %other = ptrtoint ptr addrspace(1) %caught to i32
  ret i32 %other
}

define i32 @main() {
  %status = call i32 @fixed(ptr addrspace(1) inttoptr (i64 8 to ptr addrspace(1)), i64 8)
  ret i32 %status
}
