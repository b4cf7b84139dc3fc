; run: exit 7
define available_externally i32 @_Z9get_valuev() alwaysinline {
  ret i32 7
}

define i32 @main() noinline optnone {
  %value = call i32 @_Z9get_valuev()
  ret i32 %value
}
