; run: exit 3
; compare-with-llc: symbols
define i32 @main() "patchable-function-entry"="3" {
  ret i32 3
}
