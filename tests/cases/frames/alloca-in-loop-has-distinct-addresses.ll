; run: exit 45
define i32 @main() {
entry:
  br label %build
build:
  %i = phi i32 [ 0, %entry ], [ %next, %build ]
  %list = phi ptr [ null, %entry ], [ %node, %build ]
  %node = alloca { ptr, i32 }, align 64
  %item = insertvalue { ptr, i32 } poison, ptr %list, 0
  %whole = insertvalue { ptr, i32 } %item, i32 %i, 1
  store volatile { ptr, i32 } %whole, ptr %node
  %next = add i32 %i, 1
  %built = icmp eq i32 %next, 10
  br i1 %built, label %walk, label %build
walk:
  %at = phi ptr [ %node, %build ], [ %rest, %walk ]
  %sum = phi i32 [ 0, %build ], [ %total, %walk ]
  %cell = load volatile { ptr, i32 }, ptr %at
  %rest = extractvalue { ptr, i32 } %cell, 0
  %value = extractvalue { ptr, i32 } %cell, 1
  %address = ptrtoint ptr %at to i32
  %misalignment = and i32 %address, 63
  %partial = add i32 %sum, %value
  %total = add i32 %partial, %misalignment
  %end = icmp eq ptr %rest, null
  br i1 %end, label %exit, label %walk
exit:
  ret i32 %total
}
