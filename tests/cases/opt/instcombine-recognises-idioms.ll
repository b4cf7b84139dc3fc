; run: exit 53
; ir: @rotate_right contains @llvm.fshr
; ir: @unrelated_shifts excludes @llvm.fsh
; ir: @replace_tag excludes shl
; ir: @broadcast contains shufflevector
; ir: @are_equal excludes @memcmp
; ir: @compare contains @memcmp
; ir: @sum_halves excludes sdiv
; ir: @sum_wrapping_halves contains sdiv
@text = constant [13 x i8] c"abcdefabcdefg"

declare i32 @memcmp(ptr, ptr, i64)

define i32 @rotate_right(i32 %value, i32 %amount) noinline {
  %masked = and i32 %amount, 31
  %negated = sub i32 0, %amount
  %complement = and i32 %negated, 31
  %low = lshr i32 %value, %masked
  %high = shl i32 %value, %complement
  %result = or i32 %low, %high
  ret i32 %result
}

define i32 @unrelated_shifts(i32 %value, i32 %amount) noinline {
  %complement = sub i32 31, %amount
  %low = lshr i32 %value, %amount
  %high = shl i32 %value, %complement
  %result = or i32 %low, %high
  ret i32 %result
}

define i32 @replace_tag(i32 %tag, i32 %payload) noinline {
  %low = zext i32 %tag to i64
  %wide_payload = zext i32 %payload to i64
  %high = shl i64 %wide_payload, 32
  %pair = or i64 %low, %high
  %untagged = and i64 %pair, -4294967296
  %retagged = or i64 %untagged, 4
  %shifted = lshr i64 %retagged, 32
  %result = trunc i64 %shifted to i32
  ret i32 %result
}

define <4 x i32> @broadcast(i32 %lane) noinline {
  %one = insertelement <4 x i32> poison, i32 %lane, i32 0
  %two = insertelement <4 x i32> %one, i32 %lane, i32 1
  %three = insertelement <4 x i32> %two, i32 %lane, i32 2
  %four = insertelement <4 x i32> %three, i32 %lane, i32 3
  ret <4 x i32> %four
}

define i1 @are_equal(ptr %first, ptr %second) noinline {
  %order = call i32 @memcmp(ptr %first, ptr %second, i64 6)
  %result = icmp eq i32 %order, 0
  ret i1 %result
}

define i1 @compare(ptr %first, ptr %second) noinline {
  %order = call i32 @memcmp(ptr %first, ptr %second, i64 7)
  %result = icmp slt i32 %order, 0
  ret i1 %result
}

define i32 @sum_halves(i32 %count) noinline optsize {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%new_sum, %loop]
  %half = sdiv i32 %index, 2
  %new_sum = add i32 %sum, %half
  %next = add nsw i32 %index, 1
  %continues = icmp ne i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret i32 %new_sum
}

define i32 @sum_wrapping_halves(i32 %count) noinline optsize {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%new_sum, %loop]
  %half = sdiv i32 %index, 2
  %new_sum = add i32 %sum, %half
  %next = add i32 %index, 1
  %continues = icmp ne i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret i32 %new_sum
}

define i32 @main() {
  %rotated = call i32 @rotate_right(i32 -2147483645, i32 31)
  %payload = call i32 @replace_tag(i32 1, i32 30)
  %vector = call <4 x i32> @broadcast(i32 10)
  %lane = extractelement <4 x i32> %vector, i32 2
  %repeated = getelementptr i8, ptr @text, i64 6
  %is_equal = call i1 @are_equal(ptr @text, ptr %repeated)
  %is_less = call i1 @compare(ptr @text, ptr %repeated)
  %is_expected = and i1 %is_equal, %is_less
  %halves = call i32 @sum_halves(i32 6)
  %first = add i32 %rotated, %payload
  %second = add i32 %first, %lane
  %sum = add i32 %second, %halves
  %status = select i1 %is_expected, i32 %sum, i32 0
  ret i32 %status
}
