; run: exit 249
; remark: in @halve_differences: the loop was vectorised with 16 lanes
; ir: @halve_differences contains ashr <16 x i16>
; remark: in @extract_channel: the loop was vectorised
; ir: @extract_channel excludes insertelement
; remark: in @interleave: the loop was vectorised
; ir: @interleave contains store <8 x i32>
@bytes = global [200 x i8] zeroinitializer
@words = global [100 x i32] zeroinitializer

define void @halve_differences(ptr %array, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %address = getelementptr i8, ptr %array, i32 %index
  %byte = load i8, ptr %address
  %wide = zext i8 %byte to i32
  %difference = sub i32 %wide, 15
  %half = sdiv i32 %difference, 2
  %result = trunc i32 %half to i8
  store i8 %result, ptr %address
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @extract_channel(ptr noalias %to, ptr noalias %from, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %source = getelementptr [4 x i8], ptr %from, i32 %index
  %byte = load i8, ptr %source
  %wide = zext i8 %byte to i32
  %destination = getelementptr i32, ptr %to, i32 %index
  store i32 %wide, ptr %destination
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define void @interleave(ptr %pairs, i32 %count) noinline {
entry:
  br label %loop
loop:
  %index = phi i32 [0, %entry], [%next, %loop]
  %first = getelementptr [2 x i32], ptr %pairs, i32 %index, i32 0
  %second = getelementptr [2 x i32], ptr %pairs, i32 %index, i32 1
  %left = load i32, ptr %first
  %right = load i32, ptr %second
  %sum = add i32 %left, %index
  %difference = sub i32 %right, %index
  store i32 %difference, ptr %second
  store i32 %sum, ptr %first
  %next = add nsw i32 %index, 1
  %continues = icmp slt i32 %next, %count
  br i1 %continues, label %loop, label %exit
exit:
  ret void
}

define i32 @main() {
  call void @halve_differences(ptr @bytes, i32 200)
  call void @extract_channel(ptr @words, ptr @bytes, i32 50)
  call void @interleave(ptr @words, i32 25)
  %first_address = getelementptr i32, ptr @words, i32 10
  %second_address = getelementptr i32, ptr @words, i32 11
  %first = load i32, ptr %first_address
  %second = load i32, ptr %second_address
  %sum = add i32 %first, %second
  %status = lshr i32 %sum, 1
  ret i32 %status
}
