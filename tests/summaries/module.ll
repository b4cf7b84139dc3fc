; The module that the saved summaries in this directory describe.
$shared = comdat any

@shared = weak_odr hidden global { i16, ptr } { i16 258, ptr @text }, comdat
@text = private unnamed_addr constant [3 x i8] c"hi\00"
@message = constant [40 x i8] c"a string that is longer than one row ..\00"
@tentative = common global i64 0
@counter = thread_local global i32 1
@"odd: name\0A\\ " = global ptr @external, section "custom", !associated !{ptr @function}
@"né" = protected alias i32 (), ptr @function

declare extern_weak void @external()

define i32 @function() {
  ret i32 1
}

!llvm.ident = !{!0}
!0 = !{!"front end 1.0"}
