; Instructions are simplified inside loops, and nowhere else.
; RUN: opt -S -passes=loop-instsimplify %s | FileCheck %s

; CHECK-LABEL: @inside(
; CHECK: %before = add i32 %n, 0
; CHECK: store volatile i32 %i,
define void @inside(ptr %p, i32 %n) {
entry:
  %before = add i32 %n, 0
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %same = or i32 %i, 0
  store volatile i32 %same, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %before
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
