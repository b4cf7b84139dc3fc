; flags: -relocation-model=static
; compare-with-llc: symbols
@target = global i32 1
@pointer = constant ptr @target
