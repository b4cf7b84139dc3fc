; run: exit 0
; stdout: 1 2 3 4 5
@general = thread_local global i32 1
@bound = dso_local thread_local global i32 2
@private = private thread_local global [2 x i32] [i32 0, i32 3]
@initial = private thread_local(initialexec) global i32 4
@local = internal thread_local(localexec) global i32 5
@format = private unnamed_addr constant [16 x i8] c"%d %d %d %d %d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @main() {
  %general = load volatile i32, ptr @general
  %bound = load volatile i32, ptr @bound
  %private = load volatile i32, ptr getelementptr (i32, ptr @private, i64 1)
  %initial = load volatile i32, ptr @initial
  %local = load volatile i32, ptr @local
  call i32 (ptr, ...) @printf(ptr @format, i32 %general, i32 %bound, i32 %private, i32 %initial, i32 %local)
  ret i32 0
}
