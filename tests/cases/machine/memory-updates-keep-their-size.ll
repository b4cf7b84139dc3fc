; run: exit 0
; stdout: 00 7f 0000 1234 ffffffff 55555555 1
@byte = internal global { i8, i8 } { i8 255, i8 127 }
@half = internal global { i16, i16 } { i16 -1, i16 4660 }
@word = internal global { i32, i32 } { i32 0, i32 1431655765 }
@format = private constant [34 x i8] c"%02x %02x %04x %04x %08x %08x %d\0A\00"

declare i32 @printf(ptr, ...)

define i32 @update() noinline {
  %old_byte = load i8, ptr @byte
  %new_byte = add i8 %old_byte, 1
  store i8 %new_byte, ptr @byte
  %old_half = load i16, ptr @half
  %new_half = add i16 %old_half, 1
  store i16 %new_half, ptr @half
  %old_word = load i32, ptr @word
  %new_word = add i32 %old_word, -1
  store i32 %new_word, ptr @word
  %flags = load i32, ptr getelementptr (i32, ptr @word, i64 1)
  %bit = and i32 %flags, 4194304
  %is_set = icmp ne i32 %bit, 0
  %result = zext i1 %is_set to i32
  ret i32 %result
}

define i32 @load_byte(ptr %pointer) noinline {
  %value = load volatile i8, ptr %pointer
  %result = zext i8 %value to i32
  ret i32 %result
}

define i32 @load_half(ptr %pointer) noinline {
  %value = load volatile i16, ptr %pointer
  %result = zext i16 %value to i32
  ret i32 %result
}

define i32 @main() {
  %is_set = call i32 @update()
  %a = call i32 @load_byte(ptr @byte)
  %b = call i32 @load_byte(ptr getelementptr (i8, ptr @byte, i64 1))
  %c = call i32 @load_half(ptr @half)
  %d = call i32 @load_half(ptr getelementptr (i16, ptr @half, i64 1))
  %e = load volatile i32, ptr @word
  %f = load volatile i32, ptr getelementptr (i32, ptr @word, i64 1)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %is_set)
  ret i32 0
}
