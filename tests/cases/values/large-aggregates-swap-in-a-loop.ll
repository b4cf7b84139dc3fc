; run: exit 21
%big = type [100000 x i32]
@source = global %big zeroinitializer

define i32 @main() {
entry:
  %zeros = load %big, ptr @source
  %partial = insertvalue %big %zeros, i32 9, 0
  %ones = insertvalue %big %partial, i32 1, 99999
  %twos = insertvalue %big %ones, i32 2, 99999
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %left = phi %big [ %ones, %entry ], [ %right, %loop ]
  %right = phi %big [ %twos, %entry ], [ %left, %loop ]
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 4
  br i1 %done, label %exit, label %loop
exit:
  %tens = extractvalue %big %left, 99999
  %units = extractvalue %big %right, 99999
  %scaled = mul i32 %tens, 10
  %status = add i32 %scaled, %units
  ret i32 %status
}
