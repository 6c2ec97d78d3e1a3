; A value leaves its loop through a phi.
; RUN: opt -S -passes='lcssa' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@leaves(
; CHECK: %next.lcssa = phi i32 [ %next, %loop ]
; CHECK-NEXT: ret i32 %next.lcssa
define i32 @leaves(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %next
}
