; run: exit 7
; warning: 15:6 expected a type or scope
define i32 @main() !dbg !3 {
  ret i32 7, !dbg !4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "main", file: !1, line: 1, type: !5, unit: !0)
!4 = !DILocation(line: 2, scope: !3)
!5 = !DISubroutineType(types: !{!6})
!6 = !{}
