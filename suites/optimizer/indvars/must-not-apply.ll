; Without a known end or `nsw`, a counter stays as it is.
; RUN: opt -S -passes='indvars' %s | FileCheck %s

target datalayout = "n32:64"

; CHECK-LABEL: define {{.*}}@may_wrap(
; CHECK: phi i32
; CHECK-NEXT: sext i32 %i
; CHECK: ret i32
define i32 @may_wrap(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %w = sext i32 %i to i64
  store i64 %w, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %next
}
