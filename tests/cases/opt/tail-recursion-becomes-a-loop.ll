; run: exit 121
; ir: @factorial excludes @factorial
; ir: @keeps_frame contains call i32 @keeps_frame
define i32 @factorial(i32 %n) noinline {
  %is_base = icmp ule i32 %n, 1
  br i1 %is_base, label %base, label %step
base:
  ret i32 1
step:
  %previous = sub i32 %n, 1
  %partial = call i32 @factorial(i32 %previous)
  %product = mul i32 %partial, %n
  ret i32 %product
}

; Each level reads the alloca of its caller after writing its own.
define i32 @keeps_frame(ptr %outer, i32 %n) noinline {
  %own = alloca i32
  store i32 %n, ptr %own
  %is_base = icmp eq i32 %n, 0
  br i1 %is_base, label %base, label %step
base:
  %value = load i32, ptr %outer
  ret i32 %value
step:
  %previous = sub i32 %n, 1
  %result = call i32 @keeps_frame(ptr %own, i32 %previous)
  ret i32 %result
}

define i32 @main() {
  %product = call i32 @factorial(i32 5)
  %one = call i32 @keeps_frame(ptr null, i32 3)
  %sum = add i32 %product, %one
  ret i32 %sum
}
