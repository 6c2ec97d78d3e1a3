; A loop that might not end stays, and so does a branch that guards an effect.
; RUN: opt -S -passes='adce' %s | FileCheck %s

declare void @effect()

; CHECK-LABEL: define {{.*}}@may_spin(
; CHECK: br i1 %c, label %loop
define void @may_spin(i32 %n) {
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

; CHECK-LABEL: define {{.*}}@guard(
; CHECK: br i1 %c
define void @guard(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  call void @effect()
  br label %join
b:
  br label %join
join:
  ret void
}
