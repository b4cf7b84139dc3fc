@variable = weak global i32 1
@tentative = common global i32 0
@absent = extern_weak global i32

declare extern_weak void @absent_function()

define weak i32 @function() {
  ret i32 1
}

; Returns the product of the three prevailing definitions, or -1 if an undefined weak symbol is not null.
define i32 @compute_result() {
  %variable = load i32, ptr @variable
  %tentative = load i32, ptr @tentative
  %function = call i32 @function()
  %has_variable = icmp ne ptr @absent, null
  %has_function = icmp ne ptr @absent_function, null
  %has_either = or i1 %has_variable, %has_function
  %partial = mul i32 %variable, %tentative
  %product = mul i32 %partial, %function
  %result = select i1 %has_either, i32 -1, i32 %product
  ret i32 %result
}
