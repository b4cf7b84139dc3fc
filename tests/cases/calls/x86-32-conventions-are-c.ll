; run: exit 5
; target: x86_64
declare x86_stdcallcc i32 @abs(i32)

define x86_fastcallcc i32 @forward(i32 inreg %value) noinline {
  %result = call x86_stdcallcc i32 @abs(i32 %value) nobuiltin
  ret i32 %result
}

define i32 @main() {
  %result = call x86_fastcallcc i32 @forward(i32 inreg -5)
  ret i32 %result
}
