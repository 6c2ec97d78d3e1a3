; One that might not end stays.
; RUN: opt -S -passes='loop-deletion' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@may_spin(
; CHECK: br i1 %c, label %loop
define void @may_spin(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 2
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
