; error: 3:3 `!pcsections` is not supported
define i8 @load(ptr %address) {
  %value = load i8, ptr %address, !pcsections !{!"section"}
  ret i8 %value
}
