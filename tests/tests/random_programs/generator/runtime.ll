; The runtime support of the generated programs.

@checksum = internal global i64 0
@format = private constant [6 x i8] c"%llx\0A\00"
@_ZTIi = external constant ptr

declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()

define internal void @update_checksum_inline(i64 %word) alwaysinline {
  %old = load i64, ptr @checksum
  %scaled = mul i64 %old, 1000003
  %new = add i64 %scaled, %word
  store i64 %new, ptr @checksum
  ret void
}

define void @update_checksum(i64 %word) noinline {
  call void @update_checksum_inline(i64 %word)
  ret void
}

define internal void @throw_if(i1 %condition) {
  br i1 %condition, label %throw, label %return
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
return:
  ret void
}

define internal void @catch_exception(ptr %exception) {
  call ptr @__cxa_begin_catch(ptr %exception)
  call void @__cxa_end_catch()
  ret void
}

; Adds `%size` bytes at `%global` to the checksum, and prints it.
define void @print_checksum(ptr %global, i64 %size) noinline {
entry:
  br label %loop
loop:
  %offset = phi i64 [0, %entry], [%next, %loop]
  %address = getelementptr i8, ptr %global, i64 %offset
  %word = load i64, ptr %address, align 1
  call void @update_checksum(i64 %word)
  %next = add i64 %offset, 8
  %has_next = icmp ult i64 %next, %size
  br i1 %has_next, label %loop, label %print
print:
  %checksum = load i64, ptr @checksum
  call i32 (ptr, ...) @printf(ptr @format, i64 %checksum)
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 2000}
!1 = !{!"branch_weights", i32 2000, i32 1}

!llvm.module.flags = !{!2}
!2 = !{i32 8, !"PIC Level", i32 2}
