; The pieces of a slot keep the type tags of a copy, and are fragments of its variable.
; RUN: opt -S -passes=sroa %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@pair(
; CHECK: [[A:%.*]] = load i32, ptr %from, align 4, !tbaa [[INT:![0-9]+]]
; CHECK: #dbg_value(i32 [[A]], {{.*}}(DW_OP_LLVM_fragment, 0, 32)
; CHECK: [[B:%.*]] = load float, ptr {{.*}}, align 4{{$}}
; CHECK: #dbg_value(float [[B]], {{.*}}(DW_OP_LLVM_fragment, 32, 32)
define float @pair(ptr %from) !dbg !3 {
  %slot = alloca { i32, float }
    #dbg_declare(ptr %slot, !4, !DIExpression(), !DILocation(line: 1, scope: !3))
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %slot, ptr align 4 %from, i64 8, i1 false), !tbaa.struct !6
  %a = load i32, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 4
  %b = load float, ptr %second
  ret float %b
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "pair", spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocalVariable(name: "p", scope: !3, type: !5)
!5 = !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 64)
; The second field is a union, so it gets no tag.
!6 = !{i64 0, i64 4, !7, i64 4, i64 4, !7, i64 4, i64 4, !8}
!7 = !{!9, !9, i64 0}
!8 = !{!10, !10, i64 0}
!9 = !{!"int", !11, i64 0}
!10 = !{!"float", !11, i64 0}
!11 = !{!"root"}
