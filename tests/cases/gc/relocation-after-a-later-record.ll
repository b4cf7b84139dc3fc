; run: exit 0
; link: -no-pie
; The second statepoint may reuse the spill slot of the first statepoint.
define void @poll() noinline {
  ret void
}

define i1 @are_confused(ptr addrspace(1) %a, ptr addrspace(1) %b) noinline gc "statepoint-example" {
  %first = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0, i32 0, ptr elementtype(void ()) @poll, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %a)]
  %second = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 1, i32 0, ptr elementtype(void ()) @poll, i32 0, i32 0, i32 0, i32 0) ["gc-live"(ptr addrspace(1) %b)]
  %a.moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %first, i32 0, i32 0)
  %b.moved = call ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token %second, i32 0, i32 0)
  %same = icmp eq ptr addrspace(1) %a.moved, %b.moved
  ret i1 %same
}

define i32 @main() {
  %same = call i1 @are_confused(ptr addrspace(1) inttoptr (i64 8 to ptr addrspace(1)), ptr addrspace(1) null)
  %status = zext i1 %same to i32
  ret i32 %status
}

declare token @llvm.experimental.gc.statepoint.p0(i64, i32, ptr, i32, i32, ...)
declare ptr addrspace(1) @llvm.experimental.gc.relocate.p1(token, i32, i32)
