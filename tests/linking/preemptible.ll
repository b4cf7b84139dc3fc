@variable = global i32 1
@local_variable = dso_local global i32 1

define i32 @function() noinline {
  ret i32 1
}

define dso_local i32 @local_function() noinline {
  ret i32 1
}

define protected i32 @protected_function() noinline {
  ret i32 1
}

; Returns the product of the values of the definitions that the symbols resolve to.
define i32 @compute_result() {
  %variable = load i32, ptr @variable
  %local_variable = load i32, ptr @local_variable
  %function = call i32 @function()
  %local_function = call i32 @local_function()
  %protected_function = call i32 @protected_function()
  %1 = mul i32 %variable, %local_variable
  %2 = mul i32 %1, %function
  %3 = mul i32 %2, %local_function
  %4 = mul i32 %3, %protected_function
  ret i32 %4
}
