; run: exit 3
; ir: @calls_exact excludes invoke
; ir: @calls_exact contains ret i32 1
; ir: @calls_replaceable contains invoke
; ir: @calls_replaceable contains load
@variable = global i32 0
declare i32 @__gxx_personality_v0(...)

define void @exact() noinline {
  ret void
}

define linkonce_odr void @replaceable() noinline {
  ret void
}

define i32 @calls_exact() noinline personality ptr @__gxx_personality_v0 {
  store i32 1, ptr @variable
  invoke void @exact() to label %normal unwind label %pad
normal:
  %value = load i32, ptr @variable
  ret i32 %value
pad:
  landingpad {ptr, i32} catch ptr null
  ret i32 100
}

define i32 @calls_replaceable() noinline personality ptr @__gxx_personality_v0 {
  store i32 2, ptr @variable
  invoke void @replaceable() to label %normal unwind label %pad
normal:
  %value = load i32, ptr @variable
  ret i32 %value
pad:
  landingpad {ptr, i32} catch ptr null
  ret i32 100
}

define i32 @main() {
  %one = call i32 @calls_exact()
  %two = call i32 @calls_replaceable()
  %sum = add i32 %one, %two
  ret i32 %sum
}
