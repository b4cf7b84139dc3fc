; target: x86_64
; run: exit 42
; link: ../exceptions/thrower.cpp
@kept = global i32 37

define i32 @main() personality ptr @__gxx_personality_v0 {
  %kept = load volatile i32, ptr @kept
  invoke void asm sideeffect unwind "xorl %ebx, %ebx; movl $$5, %edi; call throw_int@PLT", "~{rbx},~{rdi}"()
    to label %returned unwind label %caught
returned:
  ret i32 0
caught:
  %pad = landingpad { ptr, i32 } catch ptr null
  %exception = extractvalue { ptr, i32 } %pad, 0
  %object = call ptr @__cxa_begin_catch(ptr %exception)
  %thrown = load i32, ptr %object
  %status = add i32 %kept, %thrown
  ret i32 %status
}

declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
