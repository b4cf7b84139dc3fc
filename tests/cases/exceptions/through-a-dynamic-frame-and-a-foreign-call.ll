; run: exit 30
; link: thrower.cpp
@_ZTIi = external constant ptr
@_ZTId = external constant ptr
@size = global i32 100
@cleaned = global i32 0
declare i32 @__gxx_personality_v0(...)
declare void @throw_int(i32)
declare ptr @__cxa_begin_catch(ptr)

define void @cleans_up(ptr byval([500 x i32]) %copy) noinline personality ptr @__gxx_personality_v0 {
  %size = load volatile i32, ptr @size
  %buffer = alloca i32, i32 %size
  store volatile i32 3, ptr %buffer
  %value = load i32, ptr %copy
  invoke void @throw_int(i32 %value) to label %returned unwind label %cleanup
returned:
  ret void
cleanup:
  %exception = landingpad { ptr, i32 } cleanup
  %kept = load volatile i32, ptr %buffer
  store i32 %kept, ptr @cleaned
  resume { ptr, i32 } %exception
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  %argument = alloca [500 x i32]
  store i32 7, ptr %argument
  %live = load volatile i32, ptr @size
  invoke void @cleans_up(ptr byval([500 x i32]) %argument) to label %wrong unwind label %caught
caught:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTId catch ptr @_ZTIi
  %selector = extractvalue { ptr, i32 } %exception, 1
  %int.selector = call i32 @llvm.eh.typeid.for(ptr @_ZTIi)
  %is.int = icmp eq i32 %selector, %int.selector
  br i1 %is.int, label %right, label %wrong
right:
  %header = extractvalue { ptr, i32 } %exception, 0
  %object = call ptr @__cxa_begin_catch(ptr %header)
  %thrown = load i32, ptr %object
  %cleaned = load i32, ptr @cleaned
  %fifth = sdiv i32 %live, 5
  %partial = add i32 %thrown, %cleaned
  %status = add i32 %partial, %fifth
  ret i32 %status
wrong:
  ret i32 1
}
