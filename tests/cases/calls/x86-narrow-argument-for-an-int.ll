; target: x86_64
; run: exit 0
declare i32 @abs(i8)

define i32 @identity(i32 %n) noinline {
  ret i32 %n
}

define i32 @sum(i32 %n) noinline {
  %byte = trunc i32 %n to i8
  %bit = trunc i32 %n to i1
  %declared = call i32 @abs(i8 %byte)
  %defined = call i32 @identity(i1 %bit)
  %sum = add i32 %declared, %defined
  ret i32 %sum
}

define i32 @main() {
  %sum = call i32 @sum(i32 1027)
  %is_wrong = icmp ne i32 %sum, 4
  %status = zext i1 %is_wrong to i32
  ret i32 %status
}
