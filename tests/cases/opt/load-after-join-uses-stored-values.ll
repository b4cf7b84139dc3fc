; run: exit 11
; ir: @available excludes load
; ir: @overwritten contains load
@variable = global i32 0

define weak void @clobber() {
  ret void
}

define i32 @available(i1 %condition) noinline {
  call void @clobber()
  br i1 %condition, label %left, label %right
left:
  store i32 1, ptr @variable
  br label %join
right:
  store i32 2, ptr @variable
  br label %join
join:
  %value = load i32, ptr @variable
  ret i32 %value
}

define i32 @overwritten(i1 %condition) noinline {
  call void @clobber()
  br i1 %condition, label %left, label %right
left:
  store i32 1, ptr @variable
  br label %join
right:
  store i32 2, ptr @variable
  br label %join
join:
  store volatile i32 10, ptr @variable
  %value = load i32, ptr @variable
  ret i32 %value
}

define i32 @main() {
  %one = call i32 @available(i1 true)
  %ten = call i32 @overwritten(i1 false)
  %sum = add i32 %one, %ten
  ret i32 %sum
}
