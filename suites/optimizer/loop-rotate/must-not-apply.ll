; A header that may not be copied stays on top.
; RUN: opt -S -passes='loop-rotate' %s | FileCheck %s

declare void @use(i32)
declare void @effect()

; CHECK-LABEL: define {{.*}}@barrier(
; CHECK: test:
; CHECK: icmp slt i32 %i, %n
define void @barrier(i32 %n) {
entry:
  br label %test
test:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @effect() noduplicate
  %c = icmp slt i32 %i, %n
  br i1 %c, label %body, label %exit
body:
  call void @use(i32 %i)
  %next = add i32 %i, 1
  br label %test
exit:
  ret void
}
