; compare-with-llc: symbols
define void @often_called() !prof !10 {
  ret void
}

define void @has_hot_loop(ptr %flag) !prof !11 {
  br label %loop
loop:
  %continues = load volatile i1, ptr %flag
  br i1 %continues, label %loop, label %done, !prof !13
done:
  ret void
}

define void @never_called() !prof !12 {
  ret void
}

define void @sometimes_called() !prof !14 {
  call void @often_called()
  ret void
}

!llvm.module.flags = !{!0, !2}
!0 = !{i32 1, !"ProfileSummary", !1}
!1 = !{!{!"ProfileFormat", !"InstrProf"}, !{!"TotalCount", i64 10000}, !{!"MaxCount", i64 5000},
       !{!"MaxInternalCount", i64 5000}, !{!"MaxFunctionCount", i64 5000}, !{!"NumCounts", i64 5},
       !{!"NumFunctions", i64 4},
       !{!"DetailedSummary", !{!{i32 990000, i64 1000, i32 2}, !{i32 999999, i64 2, i32 4}}}}
!2 = !{i32 5, !"CG Profile", !{!{ptr @sometimes_called, ptr @often_called, i64 50}}}
!10 = !{!"function_entry_count", i64 5000}
!11 = !{!"function_entry_count", i64 1}
!12 = !{!"function_entry_count", i64 0}
!13 = !{!"branch_weights", i32 4000, i32 1}
!14 = !{!"function_entry_count", i64 50}
