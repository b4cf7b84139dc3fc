; run: exit 7
; `.symver` in module assembly renames the symbol that the generated code calls.
; target: x86_64
; compare-with-llc: output
module asm ".symver old_realpath, realpath@GLIBC_2.2.5"

@root = private constant [2 x i8] c"/\00"

declare ptr @old_realpath(ptr, ptr)

define i32 @main() {
  %path = call ptr @old_realpath(ptr @root, ptr null)
  %refused = icmp eq ptr %path, null
  %status = select i1 %refused, i32 7, i32 8
  ret i32 %status
}
