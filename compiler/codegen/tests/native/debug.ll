; The program of the tests in debug.rs, as if from this area.c:
;
;  1  struct box { int width, height; };
;  2  int scale = 3;
;  3  static inline int twice(int n) { return note(n) * 2; }
;  4  int area(int width, int height) {
;  5    struct box box = { width, height };
;  6    { int product = width * height;
;  7      return product * scale; }
;  8  }
;  9  int kept(int seed) {
; 10    int limit = 40, next = seed + 1;
; 11    return twice(next) + next + limit;
; 12  }
; 13  int main(void) {
; 14    area(6, 7);
; 15    return kept(4) - 55;
; 16  }
;
; The variables of `area` are in stack slots, and those of `kept` in registers. `note` has no debug information.

@scale = global i32 3, !dbg !5

define i32 @note(i32 %n) {
  ret i32 %n
}

define i32 @area(i32 %width, i32 %height) !dbg !20 {
  %width.slot = alloca i32, align 4
  %height.slot = alloca i32, align 4
  %box = alloca { i32, i32 }, align 4
  %product = alloca i32, align 4
  store i32 %width, ptr %width.slot
    #dbg_declare(ptr %width.slot, !21, !DIExpression(), !DILocation(line: 4, scope: !20))
  store i32 %height, ptr %height.slot
    #dbg_declare(ptr %height.slot, !22, !DIExpression(), !DILocation(line: 4, scope: !20))
    #dbg_declare(ptr %box, !23, !DIExpression(), !26)
  %w = load i32, ptr %width.slot, !dbg !26
  store i32 %w, ptr %box, !dbg !26
  %h = load i32, ptr %height.slot, !dbg !26
  %second = getelementptr i32, ptr %box, i32 1, !dbg !26
  store i32 %h, ptr %second, !dbg !26
    #dbg_declare(ptr %product, !25, !DIExpression(), !27)
  %both = mul i32 %w, %h, !dbg !27
  store i32 %both, ptr %product, !dbg !27
  %p = load i32, ptr %product, !dbg !28
  %s = load i32, ptr @scale, !dbg !28
  %result = mul i32 %p, %s, !dbg !28
  ret i32 %result, !dbg !28
}

define i32 @kept(i32 %seed) !dbg !30 {
    #dbg_value(i32 %seed, !31, !DIExpression(), !34)
    #dbg_value(i32 40, !32, !DIExpression(), !34)
  %next = add i32 %seed, 1, !dbg !34
    #dbg_value(i32 %next, !33, !DIExpression(), !34)
    #dbg_value(i32 %next, !41, !DIExpression(), !42)
  %noted = call i32 @note(i32 %next), !dbg !42
  %doubled = shl i32 %noted, 1, !dbg !42
  %sum = add i32 %doubled, %next, !dbg !35
  %result = add i32 %sum, 40, !dbg !35
  ret i32 %result, !dbg !35
}

define i32 @main() !dbg !50 {
  call i32 @area(i32 6, i32 7), !dbg !DILocation(line: 14, scope: !50)
  %kept = call i32 @kept(i32 4), !dbg !51
  %status = sub i32 %kept, 55, !dbg !51
  ret i32 %status, !dbg !51
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug, globals: !{!5})
!1 = !DIFile(filename: "area.c", directory: "/source")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!4 = !DISubroutineType(types: !{!3, !3})
!5 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
!6 = distinct !DIGlobalVariable(name: "scale", scope: !0, file: !1, line: 2, type: !3, isDefinition: true)

!10 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "box", file: !1, line: 1, size: 64, elements: !{!11, !12})
!11 = !DIDerivedType(tag: DW_TAG_member, name: "width", scope: !10, baseType: !3, size: 32)
!12 = !DIDerivedType(tag: DW_TAG_member, name: "height", scope: !10, baseType: !3, size: 32, offset: 32)

!20 = distinct !DISubprogram(name: "area", file: !1, line: 4, scopeLine: 4, type: !DISubroutineType(types: !{!3, !3, !3}), spFlags: DISPFlagDefinition, unit: !0)
!21 = !DILocalVariable(name: "width", arg: 1, scope: !20, file: !1, line: 4, type: !3)
!22 = !DILocalVariable(name: "height", arg: 2, scope: !20, file: !1, line: 4, type: !3)
!23 = !DILocalVariable(name: "box", scope: !20, file: !1, line: 5, type: !10)
!24 = distinct !DILexicalBlock(scope: !20, file: !1, line: 6)
!25 = !DILocalVariable(name: "product", scope: !24, file: !1, line: 6, type: !3)
!26 = !DILocation(line: 5, scope: !20)
!27 = !DILocation(line: 6, scope: !24)
!28 = !DILocation(line: 7, scope: !24)

!30 = distinct !DISubprogram(name: "kept", file: !1, line: 9, scopeLine: 9, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!31 = !DILocalVariable(name: "seed", arg: 1, scope: !30, file: !1, line: 9, type: !3)
!32 = !DILocalVariable(name: "limit", scope: !30, file: !1, line: 10, type: !3)
!33 = !DILocalVariable(name: "next", scope: !30, file: !1, line: 10, type: !3)
!34 = !DILocation(line: 10, scope: !30)
!35 = distinct !DILocation(line: 11, scope: !30)

!40 = distinct !DISubprogram(name: "twice", file: !1, line: 3, scopeLine: 3, type: !4, spFlags: DISPFlagDefinition | DISPFlagLocalToUnit, unit: !0)
!41 = !DILocalVariable(name: "n", arg: 1, scope: !40, file: !1, line: 3, type: !3)
!42 = !DILocation(line: 3, scope: !40, inlinedAt: !35)

!50 = distinct !DISubprogram(name: "main", file: !1, line: 13, scopeLine: 13, type: !DISubroutineType(types: !{!3}), spFlags: DISPFlagDefinition, unit: !0)
!51 = !DILocation(line: 15, scope: !50)
