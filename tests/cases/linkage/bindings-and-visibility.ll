; compare-with-llc: symbols
@external = global i32 1
@weak = weak global i32 2
@weak_odr = weak_odr protected global i32 3
@linkonce = linkonce hidden global i32 4
@linkonce_odr = linkonce_odr global i32 5
@internal = internal global i32 6
@private = private global i32 7
@copy = available_externally hidden global i32 8
@maybe = extern_weak global i32
@hidden = external hidden global i32
@exported = dllexport global i32 9
@"\01verbatim" = private global i32 10
@0 = global i32 11
@partitioned = global i32 12, partition "second"
@uses = global [4 x ptr] [ptr @internal, ptr @private, ptr @copy, ptr @maybe]

!llvm.ident = !{!0}
!llvm.dependent-libraries = !{!0}
!0 = !{!"a front end"}

@llvm.compiler.used = appending global [2 x ptr] [ptr @linkonce, ptr @linkonce_odr], section "llvm.metadata"
