; A loop gets a preheader and exits of its own.
; RUN: opt -S -passes='loop-simplify' %s | FileCheck %s

declare i1 @more()

; CHECK-LABEL: define {{.*}}@guarded(
; CHECK: loop.preheader:
; CHECK: exit.loopexit:
define void @guarded(i1 %c) {
entry:
  br i1 %c, label %loop, label %exit
loop:
  %m = call i1 @more()
  br i1 %m, label %loop, label %exit
exit:
  ret void
}
