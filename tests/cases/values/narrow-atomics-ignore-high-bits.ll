; compare-with-llc: output
; `trunc` does not clear the high register bits, and Cranelift's AArch64 atomic loops would compare them.
@format = constant [4 x i8] c"%x\0A\00"
@cell = global i64 5, align 8
declare i32 @printf(ptr, ...)

define void @show() {
  %new = load i32, ptr @cell
  call i32 (ptr, ...) @printf(ptr @format, i32 %new)
  store i64 5, ptr @cell
  ret void
}

define void @width8(i64 %three, i64 %five) noinline {
  %less = trunc i64 %three to i8
  %same = trunc i64 %five to i8
  atomicrmw umax ptr @cell, i8 %less monotonic
  call void @show()
  atomicrmw umin ptr @cell, i8 %less monotonic
  call void @show()
  atomicrmw max ptr @cell, i8 %less monotonic
  call void @show()
  atomicrmw min ptr @cell, i8 %less monotonic
  call void @show()
  cmpxchg ptr @cell, i8 %same, i8 9 monotonic monotonic
  call void @show()
  ret void
}

define void @width16(i64 %three, i64 %five) noinline {
  %less = trunc i64 %three to i16
  %same = trunc i64 %five to i16
  atomicrmw umax ptr @cell, i16 %less monotonic
  call void @show()
  atomicrmw umin ptr @cell, i16 %less monotonic
  call void @show()
  atomicrmw max ptr @cell, i16 %less monotonic
  call void @show()
  atomicrmw min ptr @cell, i16 %less monotonic
  call void @show()
  cmpxchg ptr @cell, i16 %same, i16 9 monotonic monotonic
  call void @show()
  ret void
}

define void @width32(i64 %three, i64 %five) noinline {
  %less = trunc i64 %three to i32
  %same = trunc i64 %five to i32
  atomicrmw umax ptr @cell, i32 %less monotonic
  call void @show()
  atomicrmw umin ptr @cell, i32 %less monotonic
  call void @show()
  atomicrmw max ptr @cell, i32 %less monotonic
  call void @show()
  atomicrmw min ptr @cell, i32 %less monotonic
  call void @show()
  cmpxchg ptr @cell, i32 %same, i32 9 monotonic monotonic
  call void @show()
  ret void
}

define i32 @main() {
  call void @width8(i64 u0x7777777777777703, i64 u0x7777777777777705)
  call void @width16(i64 u0x7777777777770003, i64 u0x7777777777770005)
  call void @width32(i64 u0x7777777700000003, i64 u0x7777777700000005)
  ret i32 0
}
