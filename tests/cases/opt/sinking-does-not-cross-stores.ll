; run: exit 11
; ir: @exchange contains br i1 %is_used ... mul i32
; ir: @exchange contains load i32 ... store i32
@variable = global i32 4

define i32 @exchange(ptr %address, i1 %is_used, i32 %factor) noinline {
  %old = load i32, ptr %address
  %product = mul i32 %factor, 7
  store i32 100, ptr %address
  br i1 %is_used, label %used, label %unused
used:
  %sum = add i32 %old, %product
  ret i32 %sum
unused:
  ret i32 0
}

define i32 @main() {
  %status = call i32 @exchange(ptr @variable, i1 true, i32 1)
  ret i32 %status
}
