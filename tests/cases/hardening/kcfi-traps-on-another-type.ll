; stdout: matched
; run: exit 132
; target: x86_64
@callee = global ptr @print_match
@message = constant [8 x i8] c"matched\00"
declare i32 @puts(ptr)
declare i32 @fflush(ptr)

define void @print_match() !kcfi_type !0 {
  call i32 @puts(ptr @message)
  call i32 @fflush(ptr null)
  ret void
}

define i32 @main() {
  %callee = load volatile ptr, ptr @callee
  call void %callee() [ "kcfi"(i32 305419896) ]
  call void %callee() [ "kcfi"(i32 305419897) ]
  ret i32 0
}

!llvm.module.flags = !{!1}
!0 = !{i32 305419896}
!1 = !{i32 4, !"kcfi", i32 1}
