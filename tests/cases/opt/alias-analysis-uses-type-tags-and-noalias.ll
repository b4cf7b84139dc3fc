; run: exit 6
; ir: @other_field excludes load
; ir: @restricted excludes load
; ir: @scalar_of_same_type contains load
; ir: @equal_tag_with_other_id contains load
@pair = global [2 x i32] zeroinitializer

define i32 @other_field(ptr %first, ptr %second) noinline {
  store i32 1, ptr %first, !tbaa !4
  store i32 2, ptr %second, !tbaa !5
  %value = load i32, ptr %first, !tbaa !4
  ret i32 %value
}

define i32 @restricted(ptr noalias %first, ptr %second) noinline {
  store i32 1, ptr %first, !tbaa !4
  store i32 2, ptr %second, !tbaa !4
  %value = load i32, ptr %first, !tbaa !4
  ret i32 %value
}

define i32 @scalar_of_same_type(ptr %first, ptr %second) noinline {
  store i32 1, ptr %first, !tbaa !4
  store i32 2, ptr %second, !tbaa !6
  %value = load i32, ptr %first, !tbaa !4
  ret i32 %value
}

define i32 @equal_tag_with_other_id(ptr %first, ptr %second) noinline {
  store i32 1, ptr %first, !tbaa !4
  store i32 2, ptr %second, !tbaa !8
  %value = load i32, ptr %first, !tbaa !4
  ret i32 %value
}

define i32 @main() {
  %second = getelementptr i32, ptr @pair, i64 1
  %a = call i32 @other_field(ptr @pair, ptr %second)
  %b = call i32 @restricted(ptr @pair, ptr %second)
  %c = call i32 @scalar_of_same_type(ptr @pair, ptr @pair)
  %d = call i32 @equal_tag_with_other_id(ptr @pair, ptr @pair)
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %sum = add i32 %ab, %cd
  ret i32 %sum
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"Pair", !2, i64 0, !2, i64 4}
!4 = !{!3, !2, i64 0}
!5 = !{!3, !2, i64 4}
!6 = !{!2, !2, i64 0}
!7 = !{!"Pair", !2, i64 0, !2, i64 4}
!8 = !{!7, !2, i64 0}
