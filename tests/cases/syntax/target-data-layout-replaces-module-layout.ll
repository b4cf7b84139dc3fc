; run: exit 48
; compare-with-llc: output
target datalayout = "E-p:32:32-i64:32-i128:64"

define i32 @main() {
  ret i32 ptrtoint (ptr getelementptr ({ i8, ptr, i8, i128, i8 }, ptr null, i32 0, i32 4) to i32)
}
