; run: exit 0
; Byte types hold integers and pointers.
@text = constant [2 x b8] c"xy"

define i8 @load_second(b64 %bytes) noinline {
  %pointer = bitcast b64 %bytes to ptr
  %address = getelementptr b8, ptr %pointer, i64 1
  %byte = load b8, ptr %address
  %integer = bitcast b8 %byte to i8
  ret i8 %integer
}

define i1 @round_trip_pointers() {
b1:
  %bytes = bitcast <2 x ptr> <ptr null, ptr @text> to <16 x b8>
  %wide = bitcast <16 x b8> %bytes to b128
  %pointers = bitcast b128 %wide to <2 x ptr>
  %second = extractelement <2 x ptr> %pointers, i32 1
  %is_equal = icmp eq ptr %second, @text
  ret i1 %is_equal
}

define i32 @main() {
  %actual1 = call i8 @load_second(b64 bitcast (ptr @text to b64))
  %differs1 = icmp ne i8 %actual1, 121
  %status1 = select i1 %differs1, i32 1, i32 0
  %actual2 = bitcast b128 -2 to i128
  %differs2 = icmp ne i128 %actual2, -2
  %status2 = select i1 %differs2, i32 2, i32 %status1
  %actual3 = bitcast <2 x b8> <b8 1, b8 -1> to i16
  %differs3 = icmp ne i16 %actual3, -255
  %status3 = select i1 %differs3, i32 3, i32 %status2
  %actual4 = call i1 @round_trip_pointers()
  %differs4 = icmp ne i1 %actual4, true
  %status4 = select i1 %differs4, i32 4, i32 %status3
  ret i32 %status4
}
