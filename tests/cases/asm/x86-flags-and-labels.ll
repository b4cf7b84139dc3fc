; target: x86_64
; run: exit 0
; link: show.c
; compare-with-llc: output
declare void @show(i64)

define void @classify(i64 %n) {
  %flags = call {i8, i32} asm "cmpq $$5, $2", "={@ccz},={@ccl},r"(i64 %n)
  %equal = extractvalue {i8, i32} %flags, 0
  %less = extractvalue {i8, i32} %flags, 1
  %a = zext i8 %equal to i64
  %b = zext i32 %less to i64
  call void @show(i64 %a)
  call void @show(i64 %b)
  %out = callbr i64 asm "subq $$5, $0; je ${2:l}; jl ${3:l}", "=r,0,!i,!i"(i64 %n) to label %above [label %same, label %below]
above:
  call void @show(i64 %out)
  ret void
same:
  call void @show(i64 256)
  ret void
below:
  %marked = or i64 %out, 512
  call void @show(i64 %marked)
  ret void
}

define i32 @main() {
  call void @classify(i64 4)
  call void @classify(i64 5)
  call void @classify(i64 9)
  ret i32 0
}
