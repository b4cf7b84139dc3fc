; run: exit 0
; target: x86_64
; link: single-step.c
; The early return needs no frame, and the loop has more live values than there are callee-saved registers.
@cell = global i64 3

define void @spill(i64 %count) noinline uwtable {
entry:
  %is_empty = icmp eq i64 %count, 0
  br i1 %is_empty, label %exit, label %loop
loop:
  %index = phi i64 [0, %entry], [%next, %loop]
  %v0 = load volatile i64, ptr @cell
  %v1 = load volatile i64, ptr @cell
  %v2 = load volatile i64, ptr @cell
  %v3 = load volatile i64, ptr @cell
  %v4 = load volatile i64, ptr @cell
  %v5 = load volatile i64, ptr @cell
  %v6 = load volatile i64, ptr @cell
  %v7 = load volatile i64, ptr @cell
  %v8 = load volatile i64, ptr @cell
  %v9 = load volatile i64, ptr @cell
  %v10 = load volatile i64, ptr @cell
  %v11 = load volatile i64, ptr @cell
  %v12 = load volatile i64, ptr @cell
  %v13 = load volatile i64, ptr @cell
  call void @spill(i64 0)
  store volatile i64 %v0, ptr @cell
  store volatile i64 %v1, ptr @cell
  store volatile i64 %v2, ptr @cell
  store volatile i64 %v3, ptr @cell
  store volatile i64 %v4, ptr @cell
  store volatile i64 %v5, ptr @cell
  store volatile i64 %v6, ptr @cell
  store volatile i64 %v7, ptr @cell
  store volatile i64 %v8, ptr @cell
  store volatile i64 %v9, ptr @cell
  store volatile i64 %v10, ptr @cell
  store volatile i64 %v11, ptr @cell
  store volatile i64 %v12, ptr @cell
  store volatile i64 %v13, ptr @cell
  %next = add i64 %index, 1
  %has_next = icmp ult i64 %next, %count
  br i1 %has_next, label %loop, label %exit
exit:
  ret void
}

define void @subject() uwtable {
  %count = load volatile i64, ptr @cell
  call void @spill(i64 %count)
  ret void
}
