; run: exit 0
; stdout: c
; stdout: 9
; stdout: d
; stdout: 8
; link: thrower.cpp
; An exception unwinds to the caller's handler, both through an inlined cleanup and from an inlined `call`.
@_ZTIi = external constant ptr
declare void @throw_int(i32)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

define internal void @with_cleanup() alwaysinline personality ptr @__gxx_personality_v0 {
entry:
  invoke void @throw_int(i32 9) to label %done unwind label %cleanup
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  call void @show(i64 12) nounwind
  resume { ptr, i32 } %exception
done:
  ret void
}

define internal void @plain() alwaysinline {
  call void @show(i64 13)
  call void @throw_int(i32 8)
  ret void
}

define void @catch(i1 %which) noinline personality ptr @__gxx_personality_v0 {
entry:
  br i1 %which, label %first, label %second
first:
  invoke void @with_cleanup() to label %done unwind label %handler
second:
  invoke void @plain() to label %done unwind label %handler
handler:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTIi
  %header = extractvalue { ptr, i32 } %exception, 0
  %object = call ptr @__cxa_begin_catch(ptr %header)
  %thrown = load i32, ptr %object
  %wide = zext i32 %thrown to i64
  call void @show(i64 %wide)
  call void @__cxa_end_catch()
  br label %done
done:
  ret void
}

define i32 @main() {
  call void @catch(i1 true)
  call void @catch(i1 false)
  ret i32 0
}

@format = private constant [5 x i8] c"%lx\0A\00"
declare i32 @printf(ptr, ...)
define internal void @show(i64 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}
