; run: exit 21
@distance = global i32 trunc (i64 sub (i64 ptrtoint (ptr blockaddress(@main, %add) to i64),
                                       i64 ptrtoint (ptr blockaddress(@main, %double) to i64)) to i32)
@last = global ptr blockaddress(@main, %exit)

define i32 @main() {
entry:
  br label %double
double:
  %in = phi i32 [ 10, %entry ], [ 0, %add ]
  %twice = shl i32 %in, 1
  %distance = load volatile i32, ptr @distance
  %target = getelementptr i8, ptr blockaddress(@main, %double), i32 %distance
  indirectbr ptr %target, [label %add, label %exit]
add:
  %more = add i32 %twice, 1
  %last = load volatile ptr, ptr @last
  indirectbr ptr %last, [label %double, label %exit]
exit:
  %status = phi i32 [ 1, %double ], [ %more, %add ]
  ret i32 %status
}
