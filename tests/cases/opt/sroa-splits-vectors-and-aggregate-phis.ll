; run: exit 5
; ir: @swap_lanes excludes alloca
; ir: @choose excludes phi {
define <2 x float> @swap_lanes(<2 x float> %point) noinline {
  %slot = alloca [2 x float]
  %second = getelementptr float, ptr %slot, i64 1
  store <2 x float> %point, ptr %slot
  %x = load float, ptr %slot
  %y = load float, ptr %second
  store float %y, ptr %slot
  store float %x, ptr %second
  %result = load <2 x float>, ptr %slot
  ret <2 x float> %result
}

define i32 @choose(i1 %condition, float %value) noinline {
entry:
  br i1 %condition, label %present, label %join
present:
  %integer = fptosi float %value to i32
  %some = insertvalue {i1, i32} {i1 true, i32 0}, i32 %integer, 1
  br label %join
join:
  %option = phi {i1, i32} [%some, %present], [{i1 false, i32 9}, %entry]
  %payload = extractvalue {i1, i32} %option, 1
  ret i32 %payload
}

define i32 @main() {
  %swapped = call <2 x float> @swap_lanes(<2 x float> <float 1.0, float 5.0>)
  %five = extractelement <2 x float> %swapped, i64 0
  %status = call i32 @choose(i1 true, float %five)
  ret i32 %status
}
