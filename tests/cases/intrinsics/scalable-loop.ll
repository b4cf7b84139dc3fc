; The sum of 0 to 9, by a loop that is correct for every `vscale`.
; run: exit 45
define i32 @main() vscale_range(1,16) {
entry:
  %buffer = alloca <vscale x 4 x i32>
  %vscale = call i32 @llvm.vscale.i32()
  %step = shl i32 %vscale, 2
  %lanes = call <vscale x 4 x i32> @llvm.stepvector.nxv4i32()
  store <vscale x 4 x i32> zeroinitializer, ptr %buffer
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %mask = call <vscale x 4 x i1> @llvm.get.active.lane.mask.nxv4i1.i32(i32 %index, i32 10)
  %first = insertelement <vscale x 4 x i32> poison, i32 %index, i32 0
  %base = shufflevector <vscale x 4 x i32> %first, <vscale x 4 x i32> poison, <vscale x 4 x i32> zeroinitializer
  %values = add <vscale x 4 x i32> %base, %lanes
  %old = load <vscale x 4 x i32>, ptr %buffer
  %new = add <vscale x 4 x i32> %old, %values
  call void @llvm.masked.store.nxv4i32.p0(<vscale x 4 x i32> %new, ptr %buffer, <vscale x 4 x i1> %mask)
  %next = add i32 %index, %step
  %continues = icmp ult i32 %next, 10
  br i1 %continues, label %loop, label %done
done:
  %sums = load <vscale x 4 x i32>, ptr %buffer
  %sum = call i32 @llvm.vector.reduce.add.nxv4i32(<vscale x 4 x i32> %sums)
  ret i32 %sum
}
