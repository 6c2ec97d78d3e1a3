; A value that stays in its loop needs none.
; RUN: opt -S -passes='lcssa' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@stays(
; CHECK: exit:
; CHECK-NEXT: ret void
define void @stays(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
