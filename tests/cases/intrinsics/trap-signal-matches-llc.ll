; compare-with-llc: output
@format = private constant [4 x i8] c"%d\0A\00"

define void @print_signal_and_exit(i32 %signal) {
  call i32 (i32, ptr, ...) @dprintf(i32 1, ptr @format, i32 %signal)
  call void @_exit(i32 0)
  unreachable
}

define i32 @main() {
  ; SIGILL and SIGTRAP
  call ptr @signal(i32 4, ptr @print_signal_and_exit)
  call ptr @signal(i32 5, ptr @print_signal_and_exit)
  call void @llvm.trap()
  unreachable
}

declare i32 @dprintf(i32, ptr, ...)
declare ptr @signal(i32, ptr)
declare void @_exit(i32)
declare void @llvm.trap()
