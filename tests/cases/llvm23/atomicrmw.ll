; run: exit 0
; `atomicrmw` on vectors carries nothing between lanes.
@bytes = global <4 x i8> <i8 -1, i8 -2, i8 -1, i8 1>
@words = global <2 x i32> <i32 -5, i32 9>
@number = global float +qnan

define i32 @add_lanes() {
  atomicrmw add ptr @bytes, <4 x i8> splat (i8 1) seq_cst
  %bits = load i32, ptr @bytes
  ret i32 %bits
}

define i64 @maximise_lanes() {
  atomicrmw elementwise max ptr @words, <2 x i32> splat (i32 3) monotonic, align 4
  %old = atomicrmw volatile elementwise xchg ptr @words, <2 x i32> zeroinitializer acquire
  %bits = bitcast <2 x i32> %old to i64
  ret i64 %bits
}

define i32 @minimise_number() {
  atomicrmw fmaximumnum ptr @number, float 0.0 seq_cst
  atomicrmw fminimumnum ptr @number, float -0.0 seq_cst
  %bits = load i32, ptr @number
  ret i32 %bits
}

define i32 @main() {
  %actual1 = call i32 @add_lanes()
  %differs1 = icmp ne i32 %actual1, u0x0200FF00
  %status1 = select i1 %differs1, i32 1, i32 0
  %actual2 = call i64 @maximise_lanes()
  %differs2 = icmp ne i64 %actual2, u0x0000000900000003
  %status2 = select i1 %differs2, i32 2, i32 %status1
  %actual3 = call i32 @minimise_number()
  %differs3 = icmp ne i32 %actual3, u0x80000000
  %status3 = select i1 %differs3, i32 3, i32 %status2
  ret i32 %status3
}
