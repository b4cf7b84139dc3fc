; Equal functions share Cranelift's output, but each refers to its own symbols.
; run: exit 75

@value0 = global i32 1

define i32 @load0() noinline {
  %value = load volatile i32, ptr @value0
  ret i32 %value
}

define i32 @forward0() noinline {
  %value = call i32 @load0()
  %result = mul i32 %value, 5
  ret i32 %result
}

@value1 = global i32 2

define i32 @load1() noinline {
  %value = load volatile i32, ptr @value1
  ret i32 %value
}

define i32 @forward1() noinline {
  %value = call i32 @load1()
  %result = mul i32 %value, 5
  ret i32 %result
}

@value2 = global i32 4

define i32 @load2() noinline {
  %value = load volatile i32, ptr @value2
  ret i32 %value
}

define i32 @forward2() noinline {
  %value = call i32 @load2()
  %result = mul i32 %value, 5
  ret i32 %result
}

@value3 = global i32 8

define i32 @load3() noinline {
  %value = load volatile i32, ptr @value3
  ret i32 %value
}

define i32 @forward3() noinline {
  %value = call i32 @load3()
  %result = mul i32 %value, 5
  ret i32 %result
}

define i32 @main() {
  %result0 = call i32 @forward0()
  %result1 = call i32 @forward1()
  %result2 = call i32 @forward2()
  %result3 = call i32 @forward3()
  %low = add i32 %result0, %result1
  %high = add i32 %result2, %result3
  %sum = add i32 %low, %high
  ret i32 %sum
}
