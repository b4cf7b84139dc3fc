; error: 11:3 one entry for each incoming edge
; error: 19:37 matches no edge
; error: 27:37 two values for one predecessor
; error: 36:3 must come before the other instructions
define i32 @missing_entry(i1 %flag) {
entry:
  br i1 %flag, label %then, label %join
then:
  br label %join
join:
  %value = phi i32 [ 1, %then ]
  ret i32 %value
}

define i32 @entry_for_no_edge() {
entry:
  br label %join
join:
  %value = phi i32 [ 1, %entry ], [ 2, %join ]
  ret i32 %value
}

define i32 @two_values_for_one_block(i1 %flag) {
entry:
  br i1 %flag, label %join, label %join
join:
  %value = phi i32 [ 1, %entry ], [ 2, %entry ]
  ret i32 %value
}

define i32 @after_an_instruction() {
entry:
  br label %join
join:
  %slot = alloca i8
  %value = phi i32 [ 1, %entry ]
  ret i32 %value
}
