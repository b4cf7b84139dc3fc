; run: exit 31
; On x86-64 an immediate follows the displacement of these constants, which changes the relocation's addend.
@floats = global <4 x float> <float 1.0, float 5.0, float 2.0, float 9.0>
@integers = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>

define i32 @main() {
  %floats = load volatile <4 x float>, ptr @floats
  %is_less = fcmp olt <4 x float> %floats, <float 2.0, float 4.0, float 3.0, float 8.0>
  %mask = bitcast <4 x i1> %is_less to i4
  %bits = zext i4 %mask to i32
  %integers = load volatile <4 x i32>, ptr @integers
  %mixed = shufflevector <4 x i32> %integers, <4 x i32> <i32 10, i32 13, i32 17, i32 19>, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %mixed)
  %status = add i32 %sum, %bits
  ret i32 %status
}
