; Broken debug info is dropped with a warning, and the code is kept.
; RUN: opt -S %s 2> %t | FileCheck %s
; RUN: FileCheck %s --check-prefix=WARNING < %t

; WARNING: subprogram definitions must have a compile unit
; WARNING: warning: ignoring invalid debug info
; CHECK: define void @f() {
define void @f() !dbg !1 {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition)
