; A condition that does not change is tested once.
; RUN: opt -S -passes='simple-loop-unswitch<nontrivial>' %s | FileCheck %s

declare i1 @more()

; CHECK-LABEL: @at_once(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1 %c, label %entry.split, label %early
; CHECK-NOT: %c
define i32 @at_once(i1 %c) {
entry:
  br label %loop
loop:
  br i1 %c, label %body, label %early
body:
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
early:
  ret i32 1
out:
  ret i32 0
}

; The call might not return, so the condition is frozen.
; CHECK-LABEL: @after_a_call(
; CHECK: %c.fr = freeze i1 %c
; CHECK-NEXT: br i1 %c.fr, label %entry.split.us
; CHECK-NOT: %c
define i32 @after_a_call(i1 %c) {
entry:
  br label %loop
loop:
  call i1 @more()
  br i1 %c, label %body, label %early
body:
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
early:
  ret i32 1
out:
  ret i32 0
}
