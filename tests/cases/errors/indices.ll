; error: 10:3 `%pair` has no field 2
; error: 15:3 must be an `i32` constant
; error: 20:3 expected a sized type, found `%hidden`
; error: 25:3 `%pair` has no member 5
; error: 30:3 must be constants less than 4
%pair = type { i32, i32 }
%hidden = type opaque

define ptr @no_such_field(ptr %base) {
  %field = getelementptr %pair, ptr %base, i64 0, i32 2
  ret ptr %field
}

define ptr @variable_field(ptr %base, i32 %index) {
  %field = getelementptr %pair, ptr %base, i64 0, i32 %index
  ret ptr %field
}

define ptr @opaque_element(ptr %base) {
  %next = getelementptr %hidden, ptr %base, i64 1
  ret ptr %next
}

define i32 @no_such_member(%pair %value) {
  %member = extractvalue %pair %value, 5
  ret i32 %member
}

define <2 x i8> @lane_out_of_range(<2 x i8> %lanes) {
  %mixed = shufflevector <2 x i8> %lanes, <2 x i8> %lanes, <2 x i32> <i32 0, i32 4>
  ret <2 x i8> %mixed
}
