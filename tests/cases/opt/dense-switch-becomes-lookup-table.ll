; run: exit 82
; ir: @dense excludes switch
; ir: @sparse contains switch

define i32 @dense(i8 %selector) noinline {
entry:
  switch i8 %selector, label %join [i8 -2, label %case0 i8 -1, label %case1 i8 1, label %case2 i8 2, label %case3]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
case3:
  br label %join
join:
  %value = phi i32 [1, %entry], [10, %case0], [30, %case1], [20, %case2], [50, %case3]
  ret i32 %value
}

define i32 @sparse(i8 %selector) noinline {
entry:
  switch i8 %selector, label %join [i8 -100, label %case0 i8 0, label %case1 i8 50, label %case2 i8 100, label %case3]
case0:
  br label %join
case1:
  br label %join
case2:
  br label %join
case3:
  br label %join
join:
  %value = phi i32 [1, %entry], [10, %case0], [30, %case1], [20, %case2], [50, %case3]
  ret i32 %value
}

define i32 @main() {
  %hit = call i32 @dense(i8 -1)
  %hole = call i32 @dense(i8 0)
  %outside = call i32 @dense(i8 -3)
  %other = call i32 @sparse(i8 100)
  %first = add i32 %hit, %hole
  %second = add i32 %outside, %other
  %sum = add i32 %first, %second
  ret i32 %sum
}
