; A back edge goes if the first round cannot reach it.
; RUN: opt -S -passes=loop-deletion %s | FileCheck %s

; CHECK-LABEL: @one_round(
; CHECK: store
; CHECK-NOT: label %loop
; CHECK: ret void
define void @one_round(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ugt i32 %next, 5
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @two_rounds(
; CHECK: store
; CHECK: br i1 %c, label %loop
define void @two_rounds(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ult i32 %next, 2
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
