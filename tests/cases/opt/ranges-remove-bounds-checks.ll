; run: exit 2
; ir: @masked contains ret i1 true
; ir: @nested excludes 100
; ir: @nested contains icmp ule i32 %index, 9
define i1 @masked(i32 %value) noinline {
  %index = and i32 %value, 15
  %is_valid = icmp ult i32 %index, 16
  ret i1 %is_valid
}

define i32 @nested(i32 %index) noinline {
  %is_small = icmp slt i32 %index, 10
  br i1 %is_small, label %small, label %failure
small:
  %is_below_limit = icmp slt i32 %index, 100
  br i1 %is_below_limit, label %below_limit, label %failure
below_limit:
  %is_not_negative = icmp sgt i32 %index, -1
  br i1 %is_not_negative, label %valid, label %failure
valid:
  ret i32 1
failure:
  ret i32 2
}

define i32 @main() {
  %status = call i32 @nested(i32 -5)
  ret i32 %status
}
