; A loop that does nothing and is known to end goes.
; RUN: opt -S -passes='loop-deletion' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@idle(
; CHECK: entry:
; CHECK-NEXT: br label %exit
define void @idle() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, 10
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
