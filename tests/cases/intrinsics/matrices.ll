; run: exit 0
; stdout: 14 32 32 77
; stdout: 14 32 -1 32
; Three rows and two columns, with a stride of 4.
@matrix = global [8 x i32] [i32 1, i32 2, i32 3, i32 -1, i32 4, i32 5, i32 6, i32 -1]
@output = global [5 x i32] [i32 -1, i32 -1, i32 -1, i32 -1, i32 -1]
@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

define void @print_lanes(<4 x i32> %vector) {
  %first = extractelement <4 x i32> %vector, i32 0
  %second = extractelement <4 x i32> %vector, i32 1
  %third = extractelement <4 x i32> %vector, i32 2
  %fourth = extractelement <4 x i32> %vector, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %first, i32 %second, i32 %third, i32 %fourth)
  ret void
}

define i32 @main() {
  %matrix = call <6 x i32> @llvm.matrix.column.major.load(ptr @matrix, i64 4, i1 true, i32 3, i32 2)
  %transposed = call <6 x i32> @llvm.matrix.transpose(<6 x i32> %matrix, i32 3, i32 2)
  %product = call <4 x i32> @llvm.matrix.multiply(<6 x i32> %transposed, <6 x i32> %matrix, i32 2, i32 3, i32 2)
  call void @print_lanes(<4 x i32> %product)
  call void @llvm.matrix.column.major.store(<4 x i32> %product, ptr @output, i64 3, i1 false, i32 2, i32 2)
  %stored = load <4 x i32>, ptr @output, align 4
  call void @print_lanes(<4 x i32> %stored)
  ret i32 0
}
