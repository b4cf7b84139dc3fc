; Has each kind of indirect branch and of return, and exits with 42. The test appends `attributes #0`.
@callee = global ptr @add_one
@selector = global i32 2

define i32 @add_one(i32 %value) noinline #0 {
  %sum = add i32 %value, 1
  ret i32 %sum
}

define i32 @call_in_tail_position(i32 %value) noinline #0 {
  %callee = load volatile ptr, ptr @callee
  %result = musttail call i32 %callee(i32 %value)
  ret i32 %result
}

define tailcc i32 @pop_arguments(i64, i64, i64, i64, i64, i64, i64, i64, i32 %last) noinline #0 {
  ret i32 %last
}

define i32 @main() #0 {
  %selector = load volatile i32, ptr @selector
  switch i32 %selector, label %failure [ i32 0, label %zero  i32 1, label %one  i32 2, label %two
                                         i32 3, label %three i32 4, label %zero i32 5, label %one ]
zero:
  ret i32 10
one:
  call i32 @add_one(i32 0)
  ret i32 11
three:
  store volatile i32 0, ptr @selector
  ret i32 13
two:
  %slot = alloca ptr
  store volatile ptr blockaddress(@main, %success), ptr %slot
  %destination = load volatile ptr, ptr %slot
  indirectbr ptr %destination, [label %failure, label %success]
success:
  %callee = load volatile ptr, ptr @callee
  %first = call i32 %callee(i32 40)
  %second = call i32 @call_in_tail_position(i32 %first)
  %status = call tailcc i32 @pop_arguments(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i32 %second)
  ret i32 %status
failure:
  ret i32 1
}
