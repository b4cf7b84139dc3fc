; run: exit 42
; warning: 3:20 unknown attribute `hint_of_the_future`
define i32 @main() hint_of_the_future(1, 2) "unknown"="quietly" #7 {
  ret i32 42
}
