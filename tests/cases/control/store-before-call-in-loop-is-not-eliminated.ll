; run: exit 5
; Regression test for Cranelift's dead-store elimination, which removed the first store in this pattern.
@cell = global i32 0
@calls = global i32 0
declare void @exit(i32)

define void @watch() noinline {
  %calls = load volatile i32, ptr @calls
  store volatile i32 1, ptr @calls
  %is.first = icmp eq i32 %calls, 0
  br i1 %is.first, label %return, label %report
return:
  ret void
report:
  %seen = load volatile i32, ptr @cell
  call void @exit(i32 %seen)
  unreachable
}

define void @subject(ptr %cell, i32 %first, i32 %second) noinline {
  store i32 %first, ptr %cell
  %spins = icmp ne i32 %first, 0
  br i1 %spins, label %enter, label %leave
enter:
  call void @watch()
  br label %spin
spin:
  call void @watch()
  br label %spin
leave:
  store i32 %second, ptr %cell
  ret void
}

define i32 @main() {
  call void @subject(ptr @cell, i32 5, i32 6)
  ret i32 0
}
