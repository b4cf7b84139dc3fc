; run: exit 16
; target: aarch64
; flags: -mattr=+v8.4a
@pair = constant [2 x i64] [i64 7, i64 9], align 16
@address = global ptr @pair

define i32 @main() {
  %address = load volatile ptr, ptr @address
  %value = load atomic i128, ptr %address seq_cst, align 16
  %high = lshr i128 %value, 64
  %sum = add i128 %value, %high
  %status = trunc i128 %sum to i32
  ret i32 %status
}
