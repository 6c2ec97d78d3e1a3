; Debug info keeps its nodes through text and bitcode, and calls of the debug intrinsics become records.
; RUN: opt -S %s | FileCheck %s
; RUN: llvm-as < %s | llvm-dis | FileCheck %s

; CHECK:      define i32 @twice(i32 %x) !dbg [[SP:![0-9]+]] {
; CHECK-NEXT:   #dbg_value(i32 %x, [[VAR:![0-9]+]], !DIExpression(DW_OP_plus_uconst, 1), [[AT:![0-9]+]])
; CHECK-NEXT:   %y = add i32 %x, %x, !dbg [[AT]]
; CHECK-NEXT:   #dbg_value(!DIArgList(i32 %y, i32 2), [[VAR]],
; CHECK-NOT:  declare
; CHECK:      [[SP]] = distinct !DISubprogram(name: "twice", scope: null, file: !1, line: 3, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
; CHECK:      !DICompositeType(tag: DW_TAG_array_type, baseType: {{![0-9]+}}, size: 64, flags: DIFlagPublic | DIFlagArtificial, elements:
; CHECK:      !DISubrange(count: 2, lowerBound: -1)
define i32 @twice(i32 %x) !dbg !3 {
  call void @llvm.dbg.value(metadata i32 %x, metadata !4, metadata !DIExpression(DW_OP_plus_uconst, 1)), !dbg !5
  %y = add i32 %x, %x, !dbg !DILocation(line: 4, column: 2, scope: !3)
  call void @llvm.dbg.value(metadata !DIArgList(i32 %y, i32 2), metadata !4, metadata !DIExpression()), !dbg !5
  ret i32 %y
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "twice", file: !1, line: 3, isOptimized: true, unit: !0)
!4 = !DILocalVariable(name: "x", arg: 1, scope: !3, type: !6)
!5 = !DILocation(line: 4, column: 2, scope: !3)
!6 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, size: 64, flags: DIFlagArtificial | DIFlagPublic, elements: !{!DISubrange(count: 2, lowerBound: -1)})
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
