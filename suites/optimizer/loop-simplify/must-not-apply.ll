; A loop that is simple already gets no new blocks.
; RUN: opt -S -passes='loop-simplify' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@simple(
; CHECK-NOT: preheader
; CHECK-NOT: loopexit
define void @simple(i32 %n) {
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
