; Inlined code is located inside its call, and the calls that it makes keep a location.
; RUN: opt -passes=inline -S %s | FileCheck %s

; CHECK-LABEL: define void @caller(
; CHECK: #dbg_value(i32 %x, !{{[0-9]+}}, !DIExpression(), [[INNER:![0-9]+]])
; CHECK-NEXT: call void @effect(), !dbg [[INNER]]
; CHECK-NEXT: call void @effect(), !dbg [[SITE:![0-9]+]]
; CHECK-NEXT: br i1 {{.*}}, !llvm.loop [[LOOP:![0-9]+]]
; CHECK: [[INNER]] = !DILocation(line: 2, scope: !{{[0-9]+}}, inlinedAt: [[SITE]])
; CHECK: [[SITE]] = distinct !DILocation(line: 7,
; CHECK: [[LOOP]] = distinct !{[[LOOP]], !{{[0-9]+}}, !{{[0-9]+}}}

declare void @effect()

define internal void @callee(i32 %n, i1 %again) !dbg !3 {
  br label %loop
loop:
    #dbg_value(i32 %n, !5, !DIExpression(), !6)
  call void @effect(), !dbg !6
  call void @effect()
  br i1 %again, label %loop, label %done, !llvm.loop !8
done:
  ret void
}

define void @caller(i32 %x, i1 %again) !dbg !4 {
  call void @callee(i32 %x, i1 %again), !dbg !7
  ret void
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "callee", spFlags: DISPFlagDefinition, unit: !1)
!4 = distinct !DISubprogram(name: "caller", spFlags: DISPFlagDefinition, unit: !1)
!5 = !DILocalVariable(name: "n", scope: !3)
!6 = !DILocation(line: 2, scope: !3)
!7 = !DILocation(line: 7, scope: !4)
!8 = distinct !{!8, !6, !{!"llvm.loop.unroll.disable"}}
