; run: exit 1
; The byte was not stored as an `i1`, so the loaded value is undefined. Its `or` with `true` is defined.
@byte = global i8 54
@yes = global i1 true

define i32 @main() {
  %undefined = load i1, ptr @byte
  %frozen = freeze i1 %undefined
  %yes = load volatile i1, ptr @yes
  %either = or i1 %yes, %frozen
  %status = zext i1 %either to i32
  ret i32 %status
}
