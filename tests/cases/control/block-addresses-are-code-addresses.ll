; run: exit 47
; Two `indirectbr` share their targets, which have phis, and a value is defined on only one path to a target.
@program = constant [4 x ptr] [ptr blockaddress(@interpret, %double), ptr blockaddress(@interpret, %increment),
                               ptr blockaddress(@interpret, %double), ptr blockaddress(@interpret, %exit)]

define i32 @interpret(i32 %start) noinline {
entry:
  br label %increment
increment:
  %value = phi i32 [%start, %entry], [%doubled, %double]
  %index = phi i64 [0, %entry], [%after_double, %double]
  %incremented = add i32 %value, 1
  %slot = getelementptr ptr, ptr @program, i64 %index
  %after_increment = add i64 %index, 1
  %target = load volatile ptr, ptr %slot
  indirectbr ptr %target, [label %double, label %exit]
double:
  %doubled = shl i32 %incremented, 1
  %next_slot = getelementptr ptr, ptr @program, i64 %after_increment
  %after_double = add i64 %after_increment, 1
  %next_target = load volatile ptr, ptr %next_slot
  indirectbr ptr %next_target, [label %increment, label %exit]
exit:
  %result = phi i32 [0, %increment], [%doubled, %double]
  ret i32 %result
}

define i32 @main() {
  %result = call i32 @interpret(i32 10)
  ; Each handler has at least one instruction, so their addresses are at least two bytes apart.
  %first = load volatile i64, ptr @program
  %second = load volatile i64, ptr getelementptr (ptr, ptr @program, i64 1)
  %difference = sub i64 %first, %second
  %distance = call i64 @llvm.abs.i64(i64 %difference, i1 false)
  %is_apart = icmp uge i64 %distance, 2
  %bonus = zext i1 %is_apart to i32
  %status = add i32 %result, %bonus
  ret i32 %status
}
