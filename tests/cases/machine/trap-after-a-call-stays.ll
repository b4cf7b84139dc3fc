; run: exit 132
; target: x86_64
; Only the trap for `unreachable` is dropped after a call.
declare i32 @getpid()

define i32 @main() {
  call i32 @getpid()
  call void @llvm.trap()
  unreachable
}
