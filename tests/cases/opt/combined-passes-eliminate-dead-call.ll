; run: exit 0
; flags: -O2
; The program links only if inlining, SROA, store-to-load forwarding and jump threading together remove the call.
declare void @not_defined_anywhere()

define available_externally void @make_option(ptr %out, i32 %input) alwaysinline {
entry:
  %option = alloca { i32, i32 }
  %is_some = icmp sgt i32 %input, 0
  br i1 %is_some, label %some, label %none
some:
  store volatile i32 1, ptr @witness
  store { i32, i32 } { i32 1, i32 5 }, ptr %option
  br label %done
none:
  store i64 0, ptr %option
  br label %done
done:
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %option, i64 8, i1 false)
  ret void
}

@witness = global i32 0
@cell = global i32 0

define i32 @main(i32 %count) {
entry:
  %result = alloca [8 x i8]
  call void @make_option(ptr %result, i32 %count)
  %tag = load i32, ptr %result
  %has_value = icmp ne i32 %tag, 0
  br i1 %has_value, label %check, label %exit
check:
  %field = getelementptr i8, ptr %result, i64 4
  %payload = load i32, ptr %field
  store i32 %payload, ptr @cell
  %reloaded = load i32, ptr @cell
  %is_five = icmp eq i32 %reloaded, 5
  br i1 %is_five, label %exit, label %impossible
impossible:
  call void @not_defined_anywhere()
  br label %exit
exit:
  ret i32 0
}
