; The cases of a switch that leave, and the fixed part of a condition, are tested before the loop.
; RUN: opt -S -passes=simple-loop-unswitch %s | FileCheck %s

; CHECK-LABEL: @cases(
; CHECK: switch i32 %n, label %entry.split [
; CHECK-NEXT: i32 1, label %exit
; CHECK: loop:
; CHECK-NEXT: br label %work
define void @cases(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  switch i32 %n, label %work [ i32 1, label %exit ]
work:
  %goes.on = load volatile i1, ptr %p
  br i1 %goes.on, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @part(
; CHECK: %a.fr = freeze i1 %a
; CHECK-NEXT: br i1 %a.fr
; CHECK: and i1 %x, true
define void @part(i1 %a, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = icmp ult i32 %i, %n
  %next = add i32 %i, 1
  %c = and i1 %x, %a
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @after_an_effect(
; CHECK-NOT: freeze
; CHECK: and i1 %x, %a
define void @after_an_effect(ptr %p, i1 %a, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %x = icmp ult i32 %i, %n
  %next = add i32 %i, 1
  %c = and i1 %x, %a
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
