; run: exit 42
; ir: @scale contains mul i32 %value, 3
; ir: @scale excludes load
; ir: @varying contains mul i32 %value, %factor
; ir: @main contains load i32, ptr @written
@never_written = internal global i32 1
@written = internal global i32 0

define internal i32 @scale(i32 %value, i32 %factor) noinline {
  %product = mul i32 %value, %factor
  %addend = load i32, ptr @never_written
  %sum = add i32 %product, %addend
  ret i32 %sum
}

define internal i32 @varying(i32 %value, i32 %factor) noinline {
  %product = mul i32 %value, %factor
  store i32 %factor, ptr @written
  ret i32 %product
}

define i32 @main(i32 %count) {
  %four = call i32 @scale(i32 %count, i32 3)
  %thirteen = call i32 @scale(i32 %four, i32 3)
  %same = call i32 @varying(i32 %thirteen, i32 1)
  %tripled = call i32 @varying(i32 %same, i32 3)
  %factor = load i32, ptr @written
  %sum = add i32 %tripled, %factor
  ret i32 %sum
}
