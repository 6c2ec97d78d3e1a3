; A value that differs between live edges is not constant.
; RUN: opt -S -passes='sccp' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@counter(
; CHECK: ret i32 %i
define i32 @counter(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %i
}
