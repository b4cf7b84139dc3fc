; run: exit 4
; target: aarch64
; link: ../exceptions/thrower.cpp
declare i32 @__gxx_personality_v0(...)
declare void @throw_int(i32)

define void @jumps() noinline #0 {
  tail call void @passes()
  ret void
}

define void @passes() noinline #0 {
  call void @throw_int(i32 1)
  ret void
}

define i32 @main() #0 personality ptr @__gxx_personality_v0 {
  invoke void @jumps() to label %returned unwind label %caught
returned:
  ret i32 0
caught:
  landingpad { ptr, i32 } catch ptr null
  ret i32 4
}

attributes #0 = { "sign-return-address"="all" "sign-return-address-key"="b_key" "branch-target-enforcement" }
