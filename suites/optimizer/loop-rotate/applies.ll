; The test moves to the bottom, and a copy guards the loop.
; RUN: opt -S -passes='loop-rotate' %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: define {{.*}}@while(
; CHECK: icmp slt i32 0, %n
; CHECK: call void @use
; CHECK: icmp slt i32 %next, %n
define void @while(i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %c = icmp slt i32 %i, %n
  br i1 %c, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret void
}
