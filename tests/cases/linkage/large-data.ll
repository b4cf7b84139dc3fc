; target: x86_64
; flags: -code-model=medium
; compare-with-llc: symbols
@zero = global [100000 x i8] zeroinitializer
@data = global i32 1
@constant = constant i32 1
@small = global i32 1, code_model "small"
@relocated = constant ptr @data
@relocated_and_large = constant ptr @data, code_model "large"
