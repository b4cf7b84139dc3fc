; run: exit 42
@table = constant { [2 x i32] } { [2 x i32] [i32 udiv (i32 60, i32 2), i32 sext (i8 -2 to i32)] }
@scaled = constant double sitofp (i32 shl (i32 1, i32 1) to double)

define i32 @main() {
  %thirty = load i32, ptr @table
  %less = load i32, ptr getelementptr ({ [2 x i32] }, ptr @table, i32 0, inrange i32 0, i32 1)
  %real = load double, ptr @scaled
  %two = fptosi double %real to i32
  %a = add i32 %thirty, %less
  %b = add i32 %a, %two
  %c = add i32 %b, select (i1 icmp ne (ptr @table, ptr null), i32 4, i32 0)
  %d = add i32 %c, ptrtoint (ptr getelementptr (i64, ptr null, i32 1) to i32)
  ret i32 %d
}
