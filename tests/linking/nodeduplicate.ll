$compute_result = comdat nodeduplicate

define i32 @compute_result() comdat {
  ret i32 1
}
