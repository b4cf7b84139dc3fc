; run: exit 5
@counter = internal global i32 5, !dbg !10

define internal i32 @get_counter() alwaysinline !dbg !4 {
  %value = load volatile i32, ptr @counter, !dbg !8
  ret i32 %value, !dbg !8
}

define i32 @main() !dbg !3 {
  %status = call i32 @get_counter(), !dbg !7
  ret i32 %status, !dbg !7
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "main", file: !1, line: 5, type: !5, unit: !0, retainedNodes: !{!12})
!4 = distinct !DISubprogram(name: "get_counter", file: !1, line: 1, type: !5, unit: !0, retainedNodes: !{!10})
!5 = !DISubroutineType(types: !{!6})
!6 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!7 = !DILocation(line: 7, scope: !3)
!8 = !DILocation(line: 3, scope: !4)
!9 = distinct !DIGlobalVariable(name: "counter", scope: !4, file: !1, line: 2, type: !6, isLocal: true)
!10 = !DIGlobalVariableExpression(var: !9, expr: !DIExpression())
!11 = distinct !DIGlobalVariable(name: "limit", scope: !3, file: !1, line: 6, type: !6, isLocal: true)
!12 = !DIGlobalVariableExpression(var: !11, expr: !DIExpression(DW_OP_constu, 12, DW_OP_stack_value))
