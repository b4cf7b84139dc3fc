; A Fortran array whose data, bounds and stride are in a descriptor, and a string.
@data = global [4 x i32] [i32 10, i32 20, i32 30, i32 40]
@word = global [3 x i8] c"abc"

define i32 @main() !dbg !3 {
  %descriptor = alloca { ptr, i64, i64 }
    #dbg_declare(ptr %descriptor, !5, !DIExpression(), !4)
    #dbg_declare(ptr @word, !9, !DIExpression(), !4)
  store { ptr, i64, i64 } { ptr @data, i64 5, i64 8 }, ptr %descriptor
  ret i32 0, !dbg !4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_Fortran95, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "array.f90", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "main", file: !1, line: 1, type: !DISubroutineType(types: !{null}), unit: !0)
!4 = !DILocation(line: 2, scope: !3)
!5 = !DILocalVariable(name: "values", scope: !3, file: !1, line: 1, type: !6)
!6 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, elements: !{!8},
    dataLocation: !DIExpression(DW_OP_push_object_address, DW_OP_deref))
!7 = !DIBasicType(name: "integer", size: 32, encoding: DW_ATE_signed)
!8 = !DISubrange(count: 2,
    lowerBound: !DIExpression(DW_OP_push_object_address, DW_OP_plus_uconst, 8, DW_OP_deref),
    stride: !DIExpression(DW_OP_push_object_address, DW_OP_plus_uconst, 16, DW_OP_deref))
!9 = !DILocalVariable(name: "word", scope: !3, file: !1, line: 1, type: !10)
!10 = !DIStringType(name: "character(3)", size: 24)
